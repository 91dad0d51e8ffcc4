function future = parfeval(pool, varargin)
  % See "help parfeval".
  if ~isobject(pool)
    future = jm__pool_call(jm__pool_current(true), pool, varargin{:});
  else
    future = jm__pool_call(jm__slots_of(pool, 'pool', 'parfeval', 1), varargin{:});
  end
end
