function names = jm__local_functions(file)
  % The subfunctions of a function file. A script has none: its functions are everyone's.
  persistent files = {};
  persistent found = {};
  persistent stamps = [];
  at = find(strcmp(file, files), 1);
  if isempty(at)
    at = numel(files) + 1;
    files{at} = file;
    stamps(at) = NaN;
  end
  stamp = __jm__('files_stamp', [file "\0"], false);
  if ~isfile(file)
    found{at} = {};
  elseif stamps(at) ~= stamp
    stamps(at) = stamp;
    text = jm__code_text(fileread(file));
    found{at} = {};
    if jm__is_function_file(text)
      heads = regexp(text, '^[ \t]*function\W(?:[^=(\n]*=)?\s*(\w+)', 'tokens', 'lineanchors');
      found{at} = [{}, heads{2:end}];
    end
  end
  names = found{at};
end
