function [reduction, block] = jm__parfor_reduction(block, name, number)
  % Describes a variable that is only ever combined with other values, as in s = s + x; or gives [].
  %
  % A worker does not combine them. The block's pieces are changed to log the other values, and the
  % text `replay` applies a log in order, so the result is exactly that of a plain loop. Where order
  % affects rounding at most, a worker whose log is full runs the statement as it was, and the text
  % `combine` adds its jm__part.
  reduction = [];
  uses = find(block.is_name & strcmp(block.label, name));
  assignments = block.parent(uses(~strcmp(block.kind(uses), 'read')));
  steps = arrayfun(@(node) step_of(block, node, uses), assignments, 'UniformOutput', false);
  if any(cellfun('isempty', steps))
    return;
  end
  steps = [steps{:}];
  if sum([steps.mentions]) ~= numel(uses)
    return;
  end
  reduction = struct('name', name, 'combine', combination(name, [steps.operators]), 'adds', false);
  cases = '';
  for i = 1:numel(steps)
    [entry, replay] = texts(block, steps(i), i, isscalar(steps));
    cases = sprintf('%scase %d, %s; ', cases, i, replay);
    block = logging(block, steps(i).node, entry, number, ~isempty(reduction.combine));
  end
  if isscalar(steps)
    reduction.adds = any(strcmp(replay, strcat(name, {[' = (' name ' + jm__entry)'], ...
                                                      ' += jm__entry'})));
  else
    replay = ['switch jm__entry{end}, ' cases 'end'];
  end
  reduction.replay = ['for jm__at = 1:jm__count, jm__entry = jm__log{jm__at}; ' replay '; end'];
end

% An assignment's `operands` are what stands beside the way from its value down to the variable.
function step = step_of(block, node, uses)
  step = [];
  statement = block.parent(node);
  if ~strcmp(block.kind{node}, 'assignment') || ~strcmp(block.kind{statement}, 'statement') ...
     || strcmp(block.label{node}, '[]') || block.text(block.last(statement) - 1) ~= ';'
    return;
  end
  inside = uses(jm__block_within(block, uses, node));
  is_plain = strcmp(block.label{node}, '=');
  if numel(inside) ~= 1 + is_plain
    return;
  end
  operands = find(block.parent == node)(2:end);
  operators = {regexprep(block.label{node}, '^[-+][-+=]$', '+')};
  if is_plain
    [operands, operators] = beside(block, inside(2), node);
  end
  if ~isempty(operators)
    step = struct('node', node, 'operands', sort(operands), 'operators', {operators}, ...
                  'mentions', numel(inside));
  end
end

% No operators where the way leads through anything but operators, brackets and calls.
function [operands, operators] = beside(block, node, assignment)
  [operands, operators] = deal([], {});
  while block.parent(node) ~= assignment
    holder = block.parent(node);
    others = setdiff(find(block.parent == holder), node);
    operator = block.kind{holder};
    if strcmp(operator, 'binary')
      operator = block.label{holder};
      if strcmp(operator, '-') && others > node
        operator = '+';
      end
    elseif strcmp(operator, 'matrix')
      others = find(ismember(block.parent, others));
    elseif strcmp(operator, '(') && is_call(block, holder, others)
      operator = [block.label{holder - 1}, sprintf('/%d', numel(others) + 1)];
      holder = block.parent(holder);
    elseif ~strcmp(operator, 'row') || ~strcmp(block.kind{block.parent(holder)}, 'matrix')
      operators = {};
      return;
    end
    operands = [operands, others(:)'];
    operators{end + 1} = operator;
    node = holder;
  end
end

% Of a function, or of a variable that the loop neither changes nor slices.
function yes = is_call(block, list, others)
  callee = list - 1;
  yes = isequal(find(block.parent == block.parent(list)), [callee, list]) && ~isempty(others) ...
        && strcmp(block.kind{callee}, 'read') && ~any(strcmp(block.label(others), ':')) ...
        && ~any(strcmp(block.label{callee}, block.label(ismember(block.kind, {'set', 'changed'})))) ...
        && ~any(jm__block_within(block, find(strcmp(block.kind, 'end')), list) ...
                & block.is_fixed(callee)) ...
        && all(cellfun('numel', block.pieces(block.last(others))) == 1);
end

function text = combination(name, operators)
  operator = unique(operators);
  forms = {'+', '%s + jm__part'; '|', '%s | jm__part'; '&', '%s & jm__part'
           'min/2', 'min(%s, jm__part)'; 'max/2', 'max(%s, jm__part)'};
  text = '';
  if isscalar(operator) && any(strcmp(operator, forms(:, 1)))
    text = [name ' = ' sprintf(forms{strcmp(operator, forms(:, 1)), 2}, name) ';'];
  end
end

% What is logged for a step, and its assignment in terms of that. A constant stays where it is.
function [entry, replay] = texts(block, step, number, is_alone)
  operands = step.operands(~strcmp(block.kind(step.operands), 'constant'));
  is_bare = is_alone && isscalar(operands);
  pieces = num2cell(block.text);
  values = cell(size(operands));
  for i = 1:numel(operands)
    span = block.first(operands(i)):block.last(operands(i));
    values{i} = [block.pieces{span}];
    use = ifelse(is_bare, 'jm__entry', sprintf('jm__entry{%d}', i));
    % As c{:} and s.field may be, in brackets or a call.
    if strcmp(block.kind{operands(i)}, 'index') ...
       && any(strcmp(block.kind{block.parent(operands(i))}, {'row', '('}))
      [values{i}, use] = deal(['{' values{i} '}'], [use '{:}']);
    end
    pieces(span) = {''};
    pieces{span(1)} = use;
  end
  replay = [pieces{block.first(step.node):block.last(step.node)}];
  entry = ['{' strjoin([values, {sprintf('%d', number)}], ', ') '}'];
  if is_bare
    entry = values{1};
  end
end

function block = logging(block, node, entry, number, may_combine)
  span = block.first(node):block.last(node);
  own = @(text) strrep(text, '#', sprintf('%d', number));
  text = ['jm__entry = ' entry own('; jm__log#{++jm__count#} = jm__entry')];
  if may_combine
    text = [own('if jm__room# > 0, ') text own('; jm__room# -= sizeof(jm__entry) + 8; else, ') ...
            block.pieces{span} own('; jm__room# = -Inf; end')];
  end
  block.pieces(span) = {''};
  block.pieces{span(1)} = text;
end
