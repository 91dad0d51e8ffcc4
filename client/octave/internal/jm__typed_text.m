function text = jm__typed_text(callee)
  % The text of an anonymous function; or, given the name of a function that was defined in a script
  % or at the prompt, a file for it with the same line numbers. Octave's own text misprints some
  % constants, so it serves only for the header, and to tell when the function changes.
  if ischar(callee)
    printed = __get_cmdline_fcn_txt__(callee);
    text = jm__cached('typed', printed, @() file_text(callee, printed));
  else
    text = handle_text(callee);
  end
end

function text = file_text(name, printed)
  header = regexp(jm__code_text(printed), '^\s*function\W[^\n]*', 'match', 'once', 'lineanchors');
  text = [strtrim(header) ', ' body_text(__jm_tree__(name)) "\nend\n"];
end

% Octave's text is kept where it is right, since func2str on a worker shows it.
function text = handle_text(handle)
  text = func2str(handle);
  block = __jm_tree__(handle);
  has_inner_quote = numel(strfind(block.text, "''")) > nnz(strcmp(block.label, "''"));
  if numfields(block.constants) || has_inner_quote || any(strfind(block.text, '\000'))
    header = text(1:find(text == ')', 1));
    text = jm__cached('typed', [header, block.text, char(__jm__('encode', block.constants))], ...
                      @() [header ' ' strtrim(body_text(block))(1:end - 1)]);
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
  elseif isinteger(value) % whose digits would be read by way of a double
    text = sprintf('typecast(uint8(%s), ''%s'')', mat2str(typecast(value(:)', 'uint8')), ...
                   class(value));
  else
    text = ['(' mat2str(value(:).', 17, 'class') ')'];
  end
  if ~isrow(value) || isempty(value)
    text = sprintf('reshape(%s, %s)', text, mat2str(size(value)));
  end
end
