function scheme = codistributor1d(dim = 0, partition = [], global_size = [])
  % scheme = codistributor1d()
  % scheme = codistributor1d(dim, partition, global_size)
  %
  % Cuts an array along one dimension, and gives lab k a run of partition(k). Any argument may be
  % left out, or be codistributor1d.unsetDimension or codistributor1d.unsetPartition.
  % codistributor1d.defaultPartition(n) gives the runs that are used then.
  %
  % Properties: Dimension, Partition.
  %
  % See also: codistributed, getCodistributor, codistributor2dbc
  dim = jm__checked('count', 'The dimension', [dim, 0](1));
  partition = arrayfun(@(count) jm__checked('count', 'A lab''s share', count), partition(:)');
  if ~isempty(global_size)
    layout = jm__layout_1d(double(global_size), dim, partition);
    [dim, partition, global_size] = deal(layout.dim, layout.partition, layout.size);
  end
  scheme = class(struct('Dimension', dim, 'Partition', partition, 'GlobalSize', global_size), ...
                 'codistributor1d');
end
