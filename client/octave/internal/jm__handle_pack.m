function [description, words] = jm__handle_pack(handle)
  % A function handle as plain data for handle_unpack, and the texts that name what it calls.
  about = functions(handle);
  words = {about.function};
  if strcmp(about.type, 'anonymous')
    [captured, files] = with_local_functions(about.function, about.workspace{1});
    description = {jm__typed_text(handle), captured};
    words = [words, files];
  elseif strcmp(about.type, 'nested')
    error('jobmanager:cannotTravel', ['a handle to the nested function %s cannot travel: make ' ...
                                      'it a subfunction, and pass it what it needs'], ...
                                      about.function);
  elseif isfield(about, 'parentage')
    description = {about.function, about.file, about.parentage};
    words = {about.file};
  else
    description = {about.function};
    if ~isempty(about.file)
      words{2} = about.file;
    end
  end
end

% Where the code that is running has a subfunction that the text calls, captures a handle to it.
function [captured, files] = with_local_functions(text, captured)
  persistent home = jm__home();
  files = {};
  if numel(dbstack()) < 3
    return;
  end
  callers = {dbstack('-completenames').file};
  callers = callers(~strncmp(callers, home, numel(home)) & ~cellfun('isempty', callers));
  for i = 1:numel(callers)
    for name = jm__local_functions(callers{i})
      if ~isempty(strfind(text, name{1})) && ~isfield(captured, name{1}) ...
         && any(strcmp(name{1}, jm__identifiers(text)))
        [~, parent] = fileparts(callers{i});
        captured.(name{1}) = jm__handle_unpack({name{1}, callers{i}, {name{1}; parent}});
        files{end + 1} = callers{i};
      end
    end
  end
end
