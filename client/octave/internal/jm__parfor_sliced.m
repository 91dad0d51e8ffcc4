function [slice, block] = jm__parfor_sliced(block, name, counter, number)
  % Describes a variable whose every use has the loop variable, plus a fixed offset, as the same one
  % of its first indices; or gives []. The block's pieces then subtract jm__shiftNUMBER there.
  slice = [];
  uses = find(block.is_name & strcmp(block.label, name));
  is_indexed = strcmp(block.kind(block.parent(uses)), 'index') & block.parent(uses) == uses - 1;
  if ~all(is_indexed) || ~all(ismember(block.kind(uses + 1), {'(', '{'})) ...
     || any(jm__block_within(block, uses, strcmp(block.kind, 'anonymous'))) ...
     || any(arrayfun(@(use) deletes(block, use), uses))
    return;
  end
  indices = arrayfun(@(use) find(block.parent == use + 1), uses(:), 'UniformOutput', false);
  if any(diff(cellfun('numel', indices))) || isempty(indices{1})
    return;
  end
  indices = vertcat(indices{:});
  texts = arrayfun(@(node) block.text(block.first(node):block.last(node)), indices, ...
                   'UniformOutput', false);
  is_same = all(strcmp(texts, repmat(texts(1, :), numel(uses), 1)), 1);
  position = find(is_same & arrayfun(@(node) follows(block, node, counter), indices(1, :)), 1);
  if isempty(position) || any(~cellfun('isempty', regexp(texts(:), '^\w.*\{[^}]*:[^}]*\}$', 'once')))
    return;
  end
  slice = struct('name', name, 'is_written', any(strcmp(block.kind(uses), 'changed')), ...
                 'is_read', any(strcmp(block.kind(uses), 'read') | updates(block, uses)), ...
                 'position', position, 'count', columns(indices), 'offset', '', ...
                 'colons', any(strcmp(texts, ':'), 1), 'is_uniform', all(is_same), 'has_end', ...
                 any(jm__block_within(block, find(strcmp(block.kind, 'end')), uses + 1)));
  if ~strcmp(texts{1, position}, counter)
    slice.offset = [counter ' = 0; jm__offset = ' texts{1, position} ';'];
  end
  for at = block.last(indices(:, position)')
    block.pieces{at} = sprintf('%s - jm__shift%d', block.pieces{at}, number);
  end
end

% As in A(i) += 1.
function yes = updates(block, uses)
  yes = ~ismember(block.label(block.parent(uses - 1)), {'=', '[]'});
end

function yes = deletes(block, use)
  value = block.last(use - 1) + 1:block.last(block.parent(use - 1));
  yes = strcmp(block.kind{use + 1}, '(') && block.last(use + 1) == block.last(use - 1) ...
        && ~isempty(regexp(block.text(value), '^ = (\[\]|''''|"")\)?$', 'once'));
end

function yes = follows(block, node, counter)
  yes = strcmp(block.kind{node}, 'read') && strcmp(block.label{node}, counter);
  if strcmp(block.kind{node}, 'binary') && any(strcmp(block.label{node}, {'+', '-'}))
    sides = find(block.parent == node);
    yes = (follows(block, sides(1), counter) && is_fixed(block, sides(2))) ...
          || (block.label{node} == '+' && is_fixed(block, sides(1)) ...
              && follows(block, sides(2), counter));
  end
end

function yes = is_fixed(block, node)
  parts = block.first >= block.first(node) & block.last <= block.last(node);
  yes = all((block.is_name(parts) & block.is_fixed(parts)) ...
            | ismember(block.kind(parts), {'constant', 'binary', 'unary', 'index', '.'}));
end
