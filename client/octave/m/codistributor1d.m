classdef codistributor1d < jm__codistributor
  % scheme = codistributor1d()
  % scheme = codistributor1d(dim, partition, global_size)
  %
  % Cuts an array along one dimension, and gives lab k a run of partition(k). Any argument may be
  % left out, or be codistributor1d.unsetDimension or codistributor1d.unsetPartition.
  % codistributor1d.defaultPartition(n) gives the runs that are used then.
  %
  % See also: codistributed, getCodistributor, codistributor2dbc
  properties (SetAccess = protected)
    Dimension
    Partition
  end

  methods
    function self = codistributor1d(varargin)
      [dim, partition, sizes] = deal([varargin, cell(1, 3)]{1:3});
      self.Dimension = jm__checked('count', 'The dimension', [dim, 0](1));
      self.Partition = arrayfun(@(count) jm__checked('count', 'A lab''s share', count), ...
                                partition(:)');
      if ~isempty(sizes)
        layout = jm__layout_1d(double(sizes), self.Dimension, self.Partition);
        self.Dimension = layout.dim;
        self.Partition = layout.partition;
        self.Cached = struct('GlobalSize', layout.size);
      end
    end

    function disp(self)
      printf('  codistributor1d, Dimension %d, Partition %s\n', self.Dimension, ...
             mat2str(self.Partition));
    end
  end

  methods (Static)
    function dim = unsetDimension()
      dim = 0;
    end

    function partition = unsetPartition()
      partition = [];
    end

    function partition = defaultPartition(count)
      partition = jm__partition(jm__checked('count', 'The length', count), numlabs());
    end
  end
end
