function pool = gcp(option)
  % pool = gcp()
  % pool = gcp('nocreate')
  %
  % The open pool. If there is none, it opens one on the default cluster, or with 'nocreate' gives
  % an empty array. On a pool's worker it is always empty.
  %
  % See also: parpool, parfeval
  if nargin > 0 && ~strcmpi(option, 'nocreate')
    error('jobmanager:invalid', 'gcp''s only option is ''nocreate''');
  end
  pool = jm__objects('pool', nonzeros(jm__pool_current(nargin == 0)));
end
