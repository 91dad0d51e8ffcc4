function extents = jm__slice_size(value, slice)
  % The size of a sliced variable as its indices see it.
  extents = jm__size_folded(size(value), slice.count);
end
