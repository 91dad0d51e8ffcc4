function listed = jm__dependencies_resolve(values)
  % Finds a job's FileDependencies and PathDependencies.
  %   attach          what to attach...
  %   files           ...and its absolute paths
  %   folders         the folders that they add to the path, here...
  %   worker_folders  ...and relative to a worker's directory
  %   paths           PathDependencies, made absolute where they exist here
  listed.attach = cellfun(@locate, values.FileDependencies(:)', 'UniformOutput', false);
  listed.files = cellfun(@absolute, listed.attach, 'UniformOutput', false);
  listed.folders = listed.files;
  listed.worker_folders = cellfun(@landing, listed.attach, 'UniformOutput', false);
  for i = find(~cellfun(@isfolder, listed.files) | cellfun(@is_namespace, listed.files))
    listed.folders{i} = path_folder(listed.files{i});
    listed.worker_folders{i} = path_folder(listed.worker_folders{i});
  end
  listed.paths = values.PathDependencies(:)';
  here = cellfun(@isfolder, listed.paths);
  listed.paths(here) = cellfun(@absolute, listed.paths(here), 'UniformOutput', false);
end

function path = absolute(path)
  path = regexprep(make_absolute_filename(tilde_expand(path)), '(.)/+$', '$1');
end

% As typed, or else on the path, where a function's name will do.
function path = locate(name)
  path = regexprep(tilde_expand(name), '(.)/+$', '$1');
  if isempty(name) || ~(isfile(path) || isfolder(path))
    path = file_in_loadpath({name, [name '.m'], [name '.mex'], [name '.oct']});
  end
  if isempty(path)
    error('jobmanager:missingDependency', ...
          'the file dependency ''%s'' is neither in %s nor on the path', name, pwd());
  end
end

% A relative path stays as it is. An absolute one outside the current folder becomes its last name.
function path = landing(path)
  here = regexprep([pwd() '/'], '^//$', '/');
  if ~is_absolute_filename(path)
    path = ['./' path];
  elseif strncmp([path '/'], here, numel(here))
    path = ['./' path(numel(here) + 1:end)];
  else
    path = ['.' path(find(path == '/', 1, 'last'):end)];
  end
end

function yes = is_namespace(path)
  [~, name] = fileparts(path);
  yes = any(strncmp(name, {'+', '@'}, 1)) || strcmp(name, 'private');
end

% The folder that must be on the path for a file, package or class to be found.
function path = path_folder(path)
  do
    path = fileparts(path);
  until ~is_namespace(path)
end
