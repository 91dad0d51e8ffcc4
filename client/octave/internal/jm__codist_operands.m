function [parts, layout] = jm__codist_operands(name, operands)
  % This lab's part of each operand of an element-wise operation, and the result's layout. That is
  % the layout of the first operand of its size, so that as little as possible moves.
  [~, sizes] = cellfun(@jm__array_sample, operands, 'UniformOutput', false);
  common = sizes{1};
  for other = sizes(2:end)
    common = size_broadcast(name, common, other{1});
  end
  layout = [];
  for i = find(cellfun('isclass', operands, 'codistributed'))
    if isempty(layout) && numel(sizes{i}) == numel(common) && all(sizes{i} == common)
      layout = struct(operands{i}).layout;
    end
  end
  if isempty(layout)
    layout = jm__layout_1d(common);
  end
  parts = cellfun(@(operand) jm__codist_part(operand, layout), operands, 'UniformOutput', false);
end

function common = size_broadcast(name, left, right)
  common = [left, ones(1, numel(right) - numel(left))];
  other = [right, ones(1, numel(left) - numel(right))];
  if any(common ~= other & common ~= 1 & other ~= 1)
    error('Octave:nonconformant-args', '%s: nonconformant arguments (op1 is %s, op2 is %s)', ...
          name, ...
          sprintf('x%d', left)(2:end), sprintf('x%d', right)(2:end));
  end
  common(common == 1) = other(common == 1);
end
