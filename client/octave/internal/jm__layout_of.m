function layout = jm__layout_of(scheme, sizes)
  % The layout that a codistributor gives an array of this size. For blocks dealt in two dimensions,
  % `grid` holds the lab at each place.
  fields = struct(scheme);
  if strcmp(class(scheme), 'codistributor1d')
    layout = jm__layout_1d(sizes, fields.Dimension, fields.Partition);
    return;
  end
  layout = jm__layout_1d(sizes);
  if numel(layout.size) > 2
    error('jobmanager:invalid', 'a codistributor2dbc is for matrices alone');
  elseif prod(fields.LabGrid) ~= numlabs()
    error('jobmanager:invalid', 'a grid of %d by %d does not fit %d labs', fields.LabGrid, numlabs());
  elseif strcmp(fields.Orientation, 'col')
    layout.grid = reshape(1:numlabs(), fields.LabGrid);
  else
    layout.grid = reshape(1:numlabs(), fliplr(fields.LabGrid))';
  end
  [layout.dim, layout.partition, layout.block] = deal(0, [], fields.BlockSize);
end
