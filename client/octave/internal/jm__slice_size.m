function extents = jm__slice_size(value, slice)
  % The size of an array as its indices see it: the last of them runs through all later dimensions.
  extents = [size(value), ones(1, slice.count)];
  extents = [extents(1:slice.count - 1), prod(extents(slice.count:end))];
end
