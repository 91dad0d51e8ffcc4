function text = jm__typed_text(name)
  % A function that was defined in a script or at the prompt, as a file with the same line numbers.
  % Octave's own text for it is good only for its first line, and to tell when it changes.
  printed = __get_cmdline_fcn_txt__(name);
  text = jm__cached('typed', printed, @() written(name, printed));
end

function text = written(name, printed)
  block = __jm_tree__(name);
  text = block.text;
  for node = fliplr(find(isfield(block.constants, block.label) & strcmp(block.kind, 'constant')))
    text = [text(1:block.first(node) - 1), literal(block.constants.(block.label{node})), ...
            text(block.last(node) + 1:end)];
  end
  header = regexp(jm__code_text(printed), '^\s*function\W[^\n]*', 'match', 'once', 'lineanchors');
  text = [strtrim(header) ', ' text "\nend\n"];
end

function text = literal(value)
  if iscell(value)
    text = ['{' strjoin(cellfun(@literal, value(:)', 'UniformOutput', false), ', ') '}'];
  elseif ischar(value)
    text = ['"' sprintf('\\%03o', double(value))(1:4 * numel(value)) '"'];
    if isrow(value) && ~is_dq_string(value) && ~any(value == "\n")
      text = ['''' strrep(value, '''', '''''') ''''];
    end
  else
    text = ['(' mat2str(value(:).', 17, 'class') ')'];
  end
  if ~isrow(value) || isempty(value)
    text = sprintf('reshape(%s, %s)', text, mat2str(size(value)));
  end
end
