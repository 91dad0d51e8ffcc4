classdef codistributor2dbc < jm__codistributor
  % scheme = codistributor2dbc()
  % scheme = codistributor2dbc(grid, block, orientation, global_size)
  %
  % Cuts a matrix into square blocks, and deals them in turn over a grid of labs, which are numbered
  % by 'row' or by 'col'. Later arguments may be left out.
  %
  % See also: codistributed, getCodistributor, codistributor1d
  properties (SetAccess = protected)
    LabGrid
    WorkerGrid
    BlockSize
    Orientation
  end

  methods
    function self = codistributor2dbc(varargin)
      given = {codistributor2dbc.defaultLabGrid(), codistributor2dbc.defaultBlockSize(), 'row', []};
      chosen = find(~cellfun('isempty', varargin));
      given(chosen) = varargin(chosen);
      [sides, block, orientation, sizes] = given{:};
      if numel(sides) ~= 2 || ~any(strcmp(orientation, {'row', 'col'}))
        error('jobmanager:invalid', ...
              'a grid of labs has two sides, and is numbered by ''row'' or ''col''');
      end
      self.LabGrid = arrayfun(@(side) jm__checked('workers', 'A grid''s side', side), sides(:)');
      self.WorkerGrid = self.LabGrid;
      self.BlockSize = jm__checked('workers', 'The block size', block);
      self.Orientation = orientation;
      self.Cached = struct('GlobalSize', double(sizes(:)'));
    end

    function disp(self)
      printf('  codistributor2dbc, LabGrid %s, BlockSize %d, Orientation %s\n', ...
             mat2str(self.LabGrid), ...
             self.BlockSize, self.Orientation);
    end
  end

  methods (Static)
    function sides = defaultLabGrid()
      side = find(mod(numlabs(), 1:floor(sqrt(numlabs()))) == 0, 1, 'last');
      sides = [side, numlabs() / side];
    end

    function sides = defaultWorkerGrid()
      sides = codistributor2dbc.defaultLabGrid();
    end

    function block = defaultBlockSize()
      block = 64;
    end

    function orientation = defaultOrientation()
      orientation = 'row';
    end
  end
end
