function scheme = codistributor2dbc(grid = [], block = 64, orientation = 'row', global_size = [])
  % scheme = codistributor2dbc()
  % scheme = codistributor2dbc(grid, block, orientation, global_size)
  %
  % Cuts a matrix into square blocks, and deals them in turn over a grid of labs, which are numbered
  % by 'row' or by 'col'. Later arguments may be left out.
  %
  % Properties: LabGrid (WorkerGrid), BlockSize, Orientation.
  %
  % See also: codistributed, getCodistributor, codistributor1d
  if isempty(grid)
    side = find(mod(numlabs(), 1:floor(sqrt(numlabs()))) == 0, 1, 'last');
    grid = [side, numlabs() / side];
  end
  if numel(grid) ~= 2 || ~any(strcmp(orientation, {'row', 'col'}))
    error('jobmanager:invalid', 'a grid of labs has two sides, and is numbered by ''row'' or ''col''');
  end
  grid = arrayfun(@(side) jm__checked('workers', 'A grid''s side', side), grid(:)');
  scheme = class(struct('LabGrid', grid, 'BlockSize', jm__checked('workers', 'The block size', block), ...
                        'Orientation', orientation, 'GlobalSize', double(global_size(:)')), ...
                 'codistributor2dbc');
end
