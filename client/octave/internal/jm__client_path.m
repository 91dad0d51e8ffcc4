function client = jm__client_path()
  % The folders on the path that are the user's own, and the packages that are loaded.
  persistent known = '';
  persistent found;
  if ~strcmp(known, path())
    installed = pkg('list');
    system = [{[OCTAVE_HOME() '/share/octave'], [__octave_config_info__('libdir') '/octave'], ...
               [__octave_config_info__('libexecdir') '/octave']}, ...
              cellfun(@(each) each.dir, installed, 'UniformOutput', false), ...
              cellfun(@(each) each.archprefix, installed, 'UniformOutput', false)];
    folders = strsplit(path(), pathsep());
    own = ~ismember(folders, {'.', jm__home()});
    for prefix = system
      own &= ~strncmp(strcat(folders, '/'), [prefix{1} '/'], numel(prefix{1}) + 1);
    end
    loaded = installed(cellfun(@(each) each.loaded && ~strcmp(each.name, 'jobmanager'), installed));
    homes = [cellfun(@(each) each.dir, loaded, 'UniformOutput', false), ...
             cellfun(@(each) each.archprefix, loaded, 'UniformOutput', false)];
    homes = unique([{}, homes(cellfun(@isfolder, homes))]);
    in_homes = cellfun(@(folder) any(startsWith([folder '/'], strcat(homes, '/'))), folders);
    found = struct('folders', {folders(own)}, 'package_homes', {homes(:)'}, ...
                   'package_folders', {folders(in_homes)}, ...
                   'packages', {cellfun(@(each) each.name, loaded, 'UniformOutput', false)});
    known = path();
  end
  client = found;
  client.folders = cellfun(@make_absolute_filename, found.folders, 'UniformOutput', false);
end
