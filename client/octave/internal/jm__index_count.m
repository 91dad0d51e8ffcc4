function count = jm__index_count(sizes, subscripts)
  % numel(x, subscripts{:}) for an array of that size. A bare colon cannot be passed on to numel.
  if isempty(subscripts)
    count = prod(sizes);
    return;
  end
  counts = jm__size_folded(sizes, numel(subscripts));
  for i = find(~cellfun('isclass', subscripts, 'magic-colon') & ~strcmp(subscripts, ':'))
    counts(i) = ifelse(islogical(subscripts{i}), nnz(subscripts{i}), numel(subscripts{i}));
  end
  count = prod(counts);
end
