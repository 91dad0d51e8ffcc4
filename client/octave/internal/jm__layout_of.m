function layout = jm__layout_of(scheme, sizes)
  % The layout that a codistributor gives an array of this size. For blocks dealt in two dimensions,
  % `grid` holds the lab at each place.
  if strcmp(class(scheme), 'codistributor1d')
    layout = jm__layout_1d(sizes, scheme.Dimension, scheme.Partition);
    return;
  end
  layout = jm__layout_1d(sizes);
  if numel(layout.size) > 2
    error('jobmanager:invalid', 'a codistributor2dbc is for matrices alone');
  elseif prod(scheme.LabGrid) ~= numlabs()
    error('jobmanager:invalid', 'a grid of %d by %d does not fit %d labs', scheme.LabGrid, ...
          numlabs());
  elseif strcmp(scheme.Orientation, 'col')
    layout.grid = reshape(1:numlabs(), scheme.LabGrid);
  else
    layout.grid = reshape(1:numlabs(), fliplr(scheme.LabGrid))';
  end
  [layout.dim, layout.partition, layout.block] = deal(0, [], scheme.BlockSize);
end
