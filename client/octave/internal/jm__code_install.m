function start = jm__code_install(setup)
  % On a worker, makes the path what a job expects. From the top: FileDependencies,
  % PathDependencies, the function files that came by themselves, and in place the client's path.
  % While that stays the same from job to job, functions keep their persistent variables.
  % A pool's jobs only ever add to it. Gives the folder that the runner started in.
  persistent original_path = path();
  persistent directory = pwd();
  persistent installed = [];
  persistent folder = '';
  mlock();
  if nargin == 0
    folder_remove(folder);
    return;
  end
  start = directory;
  adds = ~isempty(setup.pool) && ~isempty(installed);
  cd(directory);
  in_place = strcmp(directory, setup.directory);
  paths = setup.path_folders(cellfun(@isfolder, setup.path_folders));
  unchanged = arrayfun(@(file) in_place && is_unchanged(file), setup.code);
  wanted = {setup.code, unchanged, setup.attached_folders, paths, setup.client_folders, ...
            setup.packages};
  if isequal(wanted, installed)
    rehash();
    return;
  end
  if ~adds
    if ~isempty(installed)
      uninstall(original_path, folder);
    end
    folder = tempname(tempdir(), 'jm-octave-');
  end
  installed = 'partly';
  packages_load(setup.packages);
  [code, folders] = code_write(setup.code, unchanged, folder);
  jm__session('code', code);
  if in_place
    folders = [folders, setup.client_folders(cellfun(@isfolder, setup.client_folders))];
  end
  folders = [cellfun(@make_absolute_filename, setup.attached_folders, 'UniformOutput', false), ...
             paths, folders];
  if adds
    folders = folders(~ismember(folders, strsplit(path(), pathsep())));
    rehash();
  end
  if ~isempty(folders)
    warning('off', 'Octave:shadowed-function', 'local');
    addpath(unique(folders, 'stable'){:});
  end
  if in_place
    code_pin(code, paths);
  end
  installed = wanted;
end

function yes = is_unchanged(file)
  yes = ~isempty(file.root) && isfile(file.origin) ...
      && isequal(uint8(fileread(file.origin)), file.bytes);
end

function uninstall(original_path, folder)
  if ~strcmp(path(), original_path)
    rmpath(setdiff(strsplit(path(), pathsep()), strsplit(original_path, pathsep())){:});
  end
  clear('-functions');
  folder_remove(folder);
end

function folder_remove(folder)
  if isfolder(folder)
    confirm_recursive_rmdir(false, 'local');
    rmdir(folder, 's');
  end
end

% Takes their names, and their folders on the client's path. Those are here, unless the job asked
% for the worker's own packages: one that it lacks then fails only a task that calls it.
function packages_load(packages)
  is_folder = strncmp(packages, '/', 1);
  if any(is_folder) && all(cellfun(@isfolder, packages(is_folder)))
    warning('off', 'Octave:shadowed-function', 'local');
    addpath(packages{is_folder});
    return;
  end
  for name = packages(~is_folder)(:)'
    if ~isempty(pkg('list', name{1}))
      pkg('load', name{1});
    end
  end
end

% Each of the client's folders gets one here, so that private functions stay apart. A folder whose
% files are as they were submitted serves itself, so that they still find what lies beside them.
function [code, folders] = code_write(code, unchanged, folder)
  folders = {};
  if isempty(code)
    code = struct('origin', {}, 'name', {}, 'file', {});
    return;
  end
  [~, ~, root] = unique({code.root});
  folders = cellfun(@(each) [folder '/' hash('md5', each)], {code.root}, 'UniformOutput', false);
  unchanged = ~ismember(root(:)', root(~unchanged));
  folders(unchanged) = {code(unchanged).root};
  files = strcat(folders, '/', {code.name});
  mask = umask(77);
  unwind_protect
    for i = find(~unchanged & ~isfile(files))
      file_write(files{i}, code(i).bytes);
    end
  unwind_protect_cleanup
    umask(mask);
  end_unwind_protect
  code = struct('origin', {code.origin}, 'name', {code.name}, 'file', files);
end

function file_write(path, bytes)
  [~, ~] = mkdir(fileparts(path));
  [stream, why] = fopen(path, 'w');
  if stream >= 0
    fwrite(stream, bytes);
    fclose(stream);
    why = 'the disk is full';
  end
  if stream < 0 || stat(path).size ~= numel(bytes)
    error('jobmanager:unfit', 'cannot write %s: %s', path, why);
  end
  % Octave 10 reads a file again, and forgets its persistent variables, if it first did so in the
  % second in which the file was written.
  __jm__('file_backdate', path);
end

% Reads the functions now, before they can be edited. The current folder comes before the path and
% may hold a later edit, but a function that was sourced comes before both.
function code_pin(code, paths)
  for file = code(endsWith({code.name}, '.m') & cellfun(@(name) ~any(name == '/'), {code.name}))
    try
      if isfile(file.name) && ~is_same_file(file.name, file.file) ...
         && ~any(cellfun(@(path) isfile([path '/' file.name]), paths)) ...
         && jm__is_function_file(jm__code_text(fileread(file.file)))
        source(file.file);
      else
        nargin(file.name(1:end - 2));
      end
    catch
      % One that cannot be parsed fails the task that calls it.
    end
  end
end
