function code = jm__code_collect(words, listed, searches)
  % The user's own function files that some code may call, directly or not, with their bytes.
  % `words` are pieces of code, names, or paths of files. Each file has an `origin`, the `root`
  % folder by which the path finds it ('' for one typed in a script), and a `name` under that.
  code = struct('origin', {}, 'root', {}, 'name', {}, 'bytes', {});
  roots = [listed.folders, listed.paths];
  if searches
    roots = [roots, {pwd()}, jm__client_path().folders];
  end
  index = index_make(unique(roots, 'stable'));
  is_file = strncmp(words, '/', 1);
  files = [words(is_file), listed.files(endsWith(listed.files, '.m'))];
  files = files(cellfun(@(file) searches && is_users(file), files));
  names = jm__identifiers(strjoin([words(~is_file), {'jobStartup taskStartup taskFinish'}], "\n"));
  seen = {};
  while ~isempty(names) || ~isempty(files)
    seen = [seen, names];
    [typed, named] = resolve(names, index);
    known = numel(code);
    code = files_add(typed_add(code, typed), setdiff([files, named], {code.origin}));
    [names, files] = needs(code(known + 1:end));
    names = setdiff(names, seen)(:)';
  end
end

function yes = is_users(file)
  root = root_of(file);
  yes = isfile(file) && (~any(strcmp(root, strsplit(path(), pathsep()))) ...
                         || any(strcmp(root, jm__client_path().folders)));
end

function root = root_of(file)
  root = regexprep(fileparts(file), '(/[+@][^/]*|/private)+$', '');
end

% Every function, package and class in these folders. The first of a name wins, as on the path.
function index = index_make(folders)
  index = struct('names', {{}}, 'paths', {{}});
  for folder = folders(:)'
    entries = readdir(folder{1})(:)';
    % In reverse, so that a compiled function comes before an m-file of the same name.
    entries = fliplr(entries(endsWith(entries, {'.m', '.mex', '.oct'}) | startsWith(entries, ...
                                                                                    {'+', '@'})));
    entries = entries(cellfun(@(entry) all(isascii(entry)), entries));
    index.names = [index.names, regexprep(entries, '^[+@]|\.\w+$', '')];
    index.paths = [index.paths, strcat({[folder{1} '/']}, entries)];
  end
  [index.names, first] = unique(index.names, 'first');
  index.paths = index.paths(first);
end

function [typed, files] = resolve(names, index)
  is_typed = cellfun(@jm__is_typed, names);
  typed = names(is_typed);
  files = cellfun(@files_under, index.paths(ismember(index.names, names(~is_typed))), ...
                  'UniformOutput', false);
  files = [{}, files{:}];
end

% A package or a class travels whole.
function files = files_under(path)
  files = {};
  if isfolder(path)
    for entry = readdir(path)(:)'
      if entry{1}(1) ~= '.'
        files = [files, files_under([path '/' entry{1}])];
      end
    end
  elseif endsWith(path, {'.m', '.mex', '.oct'}) && isfile(path)
    files = {path};
  end
end

function code = typed_add(code, names)
  for i = 1:numel(names)
    code(end + 1) = struct('origin', ['function ' names{i}], 'root', '', 'name', ...
                           [names{i} '.m'], ...
                           'bytes', uint8(jm__typed_text(names{i})));
  end
end

function code = files_add(code, files)
  for file = files(:)'
    root = root_of(file{1});
    code(end + 1) = struct('origin', file{1}, 'root', root, 'name', ...
                           file{1}(numel(root) + 2:end), ...
                           'bytes', uint8(fileread(file{1})));
  end
end

% The names that these files use, and the private functions among them.
function [names, files] = needs(code)
  [names, files] = deal({});
  for file = code(endsWith({code.name}, '.m'))
    used = jm__identifiers(file.bytes);
    names = [names, used];
    private = [regexprep(fileparts(file.origin), '/private$', '') '/private'];
    if ~isempty(file.root) && isfolder(private)
      index = index_make({private});
      files = [files, index.paths(ismember(index.names, used))];
    end
  end
end
