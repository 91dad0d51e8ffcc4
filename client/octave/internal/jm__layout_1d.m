function layout = jm__layout_1d(sizes, dim, partition)
  % Which elements of an array each lab has: here a run of `partition(lab)` along one dimension.
  % By default that is the last one longer than 1, in near-equal runs.
  sizes = [sizes(:)', ones(1, 2 - numel(sizes))];
  sizes = sizes(1:max([2, find(sizes ~= 1)]));
  if nargin < 2 || isempty(dim) || dim == 0
    dim = [find(sizes ~= 1, 1, 'last'), 2](1);
  end
  extent = [sizes, 1](min(dim, end));
  if nargin < 3 || isempty(partition)
    partition = jm__partition(extent, numlabs());
  elseif numel(partition) ~= numlabs() || sum(partition) ~= extent
    error('jobmanager:invalid', ['the partition %s does not divide %d, the size of dimension ' ...
                                 '%d, among %d labs'], mat2str(partition), extent, dim, numlabs());
  end
  layout = struct('size', sizes, 'dim', dim, 'partition', partition(:)', 'grid', [], 'block', []);
end
