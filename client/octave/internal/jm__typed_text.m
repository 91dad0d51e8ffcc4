function text = jm__typed_text(callee)
  % The text of an anonymous function; or, given the name of a function that was defined in a script
  % or at the prompt, a file for it with the same line numbers. Octave's own text misprints some
  % constants, so it serves only for the header, and to tell when the function changes.
  if ischar(callee)
    printed = __get_cmdline_fcn_txt__(callee);
    text = jm__cached('typed', printed, @() file_text(callee, printed));
  else
    text = func2str(callee);
    if any(text == '''' | text == '{')
      text = jm__cached('typed', text, @() handle_text(callee, text));
    end
  end
end

function text = file_text(name, printed)
  header = regexp(jm__code_text(printed), '^\s*function\W[^\n]*', 'match', 'once', 'lineanchors');
  text = [strtrim(header) ', ' body_text(__jm_tree__(name)) "\nend\n"];
end

% Octave's text is kept where it is right, since func2str on a worker shows it.
function text = handle_text(handle, text)
  block = __jm_tree__(handle);
  constants = block.label(strcmp(block.kind, 'constant'));
  if numfields(block.constants) || any(cellfun(@(one) sum(one == ''''), constants) > 2)
    text = [text(1:find(text == ')', 1)) ' ' strtrim(body_text(block))(1:end - 1)];
  end
end

function text = body_text(block)
  text = block.text;
  for node = fliplr(find(isfield(block.constants, block.label) & strcmp(block.kind, 'constant')))
    text = [text(1:block.first(node) - 1), literal(block.constants.(block.label{node})), ...
            text(block.last(node) + 1:end)];
  end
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
