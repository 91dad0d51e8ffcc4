function indices = jm__layout_indices(layout, lab)
  % For each dimension, the rising global indices of what a lab has.
  sizes = [layout.size, ones(1, layout.dim - numel(layout.size))];
  indices = cell(size(sizes));
  for dim = 1:numel(sizes)
    indices{dim} = 1:sizes(dim);
  end
  if layout.dim
    indices{layout.dim} = sum(layout.partition(1:lab - 1)) + 1:sum(layout.partition(1:lab));
    return;
  end
  [place(1), place(2)] = find(layout.grid == lab);
  for dim = 1:2
    blocks = floor((indices{dim} - 1) / layout.block);
    indices{dim} = find(mod(blocks, size(layout.grid, dim)) + 1 == place(dim))(:)';
  end
end
