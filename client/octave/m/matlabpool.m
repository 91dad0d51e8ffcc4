function count = matlabpool(varargin)
  % matlabpool [open] [PROFILE] [SIZE]
  % matlabpool(cluster, size, 'FileDependencies', files)
  % matlabpool close [force]
  % count = matlabpool('size')
  % matlabpool addfiledependencies FILES
  % matlabpool updatefiledependencies
  %
  % The old name of parpool, gcp and delete(gcp). The size is 0 if no pool is open.
  %
  % See also: parpool, gcp
  actions = {'open', 'close', 'size', 'addfiledependencies', 'addattachedfiles', ...
             'updatefiledependencies', 'updateattachedfiles'};
  at = find(cellfun(@(word) ischar(word) && any(strcmpi(word, actions)), varargin(1:min(end, 2))), 1);
  action = lower([varargin(at), {'open'}]{1});
  varargin(at) = [];
  pool = gcp('nocreate');
  switch action
    case 'open'
      parpool(varargin{:});
    case 'close'
      delete(pool);
    case 'size'
      count = sum([get(pool, {'NumWorkers'}){:}]);
    case {'addfiledependencies', 'addattachedfiles'}
      addAttachedFiles(pool, [varargin{:}]);
    otherwise
      updateAttachedFiles(pool);
  end
end
