function [indices, last] = globalIndices(array, dim, lab)
  % indices = globalIndices(C, dim)
  % indices = globalIndices(C, dim, lab)
  % [first, last] = globalIndices(...)
  %
  % Where this lab's part, or that lab's, lies along one dimension of a codistributed array. A
  % codistributor that has a size may stand for the array.
  %
  % See also: getLocalPart, codistributed
  if nargin < 2
    print_usage();
  elseif nargin < 3
    lab = labindex();
  end
  layout = jm__codist_given(array, 'globalIndices').layout;
  lab = jm__lab_root(lab, 'globalIndices');
  owned = [jm__layout_indices(layout, lab), {1}];
  indices = owned{min(jm__checked('workers', 'The dimension', dim), end)};
  if nargout > 1 && isempty(indices)
    last = (dim == layout.dim) * sum(layout.partition(1:min(lab, end)));
    indices = last + 1;
  elseif nargout > 1
    ends = [find(diff(indices) > 1), numel(indices)];
    [indices, last] = deal(indices([1, ends(1:end - 1) + 1]), indices(ends));
  end
end
