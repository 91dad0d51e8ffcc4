function pool = gcp(option)
  % pool = gcp()
  % pool = gcp('nocreate')
  %
  % The pool that parfeval uses. If there is none, it makes one on the default cluster, or with
  % 'nocreate' gives an empty array.
  %
  % See also: parpool, parfeval
  if jm__session('pool') || (nargin > 0 && strcmpi(option, 'nocreate'))
    pool = jm__objects('pool', nonzeros(jm__session('pool')));
  else
    pool = parpool();
  end
end
