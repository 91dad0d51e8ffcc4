function scheme = codistributor(kind, varargin)
  % scheme = codistributor()
  % scheme = codistributor('1d', dim, partition)
  % scheme = codistributor('2dbc', grid, block)
  %
  % A way to deal an array among the labs. The default cuts its last dimension into near-equal runs.
  %
  % See also: codistributor1d, codistributor2dbc, codistributed
  if nargin == 0 || strcmp(kind, '1d')
    scheme = codistributor1d(varargin{:});
  elseif any(strcmp(kind, {'2dbc', '2d'}))
    scheme = codistributor2dbc(varargin{:});
  else
    error('jobmanager:invalid', 'a codistributor is ''1d'' or ''2dbc''');
  end
end
