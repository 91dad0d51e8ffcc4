function yes = jm__layout_equal(left, right)
  % isequal takes longer than most operations on a small array.
  numbers = @(layout) [numel(layout.size), layout.size, layout.dim, layout.partition, ...
                       size(layout.grid), layout.grid(:)', layout.block];
  [left, right] = deal(numbers(left), numbers(right));
  yes = numel(left) == numel(right) && all(left == right);
end
