function [why, streams] = jm__parfor_hidden(block, code, variables)
  % Why a loop may use variables, or other state, that its text does not show; or ''.
  % `streams` are the variables from before it that it may use as open files.
  why = '';
  streams = {};
  keywords = block.label(strcmp(block.kind, 'keyword'));
  keywords = intersect(keywords, {'global', 'persistent', 'spmd'});
  if ~isempty(keywords)
    why = ['it has the keyword ' keywords{1}];
  end
  calls = strcmp(block.kind, 'read') & ~ismember(block.label, variables);
  for node = find(calls)
    name = block.label{node};
    [call, inputs] = call_of(block, node);
    is_statement = strcmp(block.kind{block.parent(call)}, 'statement');
    switch name
      case {'eval', 'evalc', 'evalin', 'assignin', 'clear', 'clearvars', 'who', 'whos', 'run', ...
            'source', 'inputname', 'isargout', 'narginchk', 'nargoutchk', 'isglobal', 'input', ...
            'keyboard', 'ans', 'exit', 'quit'}
        hides = true;
      case 'save'
        hides = ~any(strcmp(block.label(inputs), '''-fromstruct'''));
      case 'load'
        hides = is_statement;
      case 'exist'
        hides = may_name_variable(block, inputs);
      case 'toc'
        hides = isempty(inputs) && ~any(strcmp('tic', code.names));
      case {'fprintf', 'fputs', 'fwrite', 'fdisp', 'fread', 'fscanf', 'fgetl', 'fgets', 'fseek', ...
            'textscan'}
        hides = false;
        inputs = inputs(1:min(end, 1));
        streams = [streams, block.label(inputs(block.is_fixed(inputs) & block.is_name(inputs)))];
      otherwise
        hides = is_statement && isempty(inputs) && is_script(name);
    end
    if hides
      why = sprintf('it calls %s, which needs this workspace', name);
    end
  end
end

function [call, inputs] = call_of(block, node)
  [call, inputs] = deal(node, []);
  if strcmp(block.kind{node - 1}, 'index') && block.parent(node) == node - 1
    call = node - 1;
    inputs = find(block.parent == node + 1);
  end
end

% exist(file) is common, and is taken to ask for a file unless it is given a plain name.
function yes = may_name_variable(block, inputs)
  texts = block.label(inputs);
  if numel(inputs) == 2
    yes = isempty(regexp(texts{2}, '^[''"](file|dir|builtin|class)', 'once'));
  else
    yes = any(~cellfun('isempty', regexp(texts, '^[''"]\w+[''"]$', 'once')));
  end
end

function yes = is_script(name)
  file = file_in_loadpath([name '.m']);
  yes = ~isempty(file) && isempty(regexp(jm__code_text(fileread(file)), ...
                                         '^\s*(function|classdef)\W', 'once'));
end
