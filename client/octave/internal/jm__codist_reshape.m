function result = jm__codist_reshape(value, sizes)
  % The same elements in another shape. Cut along the last dimension, each lab has one run of them.
  last_long = @(sizes) [find(sizes ~= 1, 1, 'last'), 1](1);
  layout = jm__layout_1d(sizes, last_long(sizes));
  array = jm__codist_along(value, last_long(size(value)));
  runs = @(layout) layout.partition * prod(layout.size(1:layout.dim - 1));
  column = @(layout) jm__layout_1d([prod(sizes), 1], 1, runs(layout));
  if all(mod(runs(array.layout), prod(layout.size(1:layout.dim - 1))) == 0) && all(sizes)
    layout.partition = runs(array.layout) / prod(layout.size(1:layout.dim - 1));
  end
  local = jm__codist_part(jm__codist_made(array.local(:), column(array.layout), array.is_real), ...
                          column(layout));
  result = jm__codist_made(reshape(local, ...
                                   cellfun('numel', jm__layout_indices(layout, labindex()))), ...
                           layout, array.is_real);
end
