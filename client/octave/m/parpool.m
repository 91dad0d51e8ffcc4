function pool = parpool(varargin)
  % pool = parpool()
  % pool = parpool(cluster_or_profile, most_workers, 'AttachedFiles', files)
  %
  % Chooses where parfeval runs. A pool reserves no workers, and does not speed up parfor or spmd,
  % which Octave runs serially. delete(pool) cancels its futures.
  %
  % See also: gcp, parfeval
  if jm__session('pool')
    error('jobmanager:invalid', 'there is a pool already: use gcp(), or delete(gcp()) first');
  end
  [cluster, most] = deal('', Inf);
  if ~isempty(varargin) && (isobject(varargin{1}) || (ischar(varargin{1}) ...
      && (mod(nargin, 2) || isnumeric(varargin{2})) && ~strcmpi(varargin{1}, 'IdleTimeout')))
    [cluster, varargin] = deal(varargin{1}, varargin(2:end));
  end
  if ~isempty(varargin) && isnumeric(varargin{1})
    [most, varargin] = deal(jm__checked('workers', 'A pool''s size', max(varargin{1})), ...
                            varargin(2:end));
  end
  slot = jm__record(0, struct('kind', 'pool', 'cluster', ...
                              jm__cluster_chosen({'Cluster'; cluster}), ...
                                     'size', most, 'own', struct(), 'jobs', [], 'context', []));
  pool = jm__objects('pool', slot);
  set(pool, varargin{:});
  jm__session('pool', slot);
end
