function future = parfevalOnAll(varargin)
  % future = parfevalOnAll(F, N, a, b, ...)
  % future = parfevalOnAll(pool, F, N, a, b, ...)
  %
  % Starts F(a, b, ...) on each of the pool's workers. fetchOutputs gives a row for each.
  % A worker that joins later, as in place of a lost one, makes the call before its first work.
  %
  % See also: parfeval, pctRunOnAll, parallel.pool.Constant
  if nargin > 0 && isa(varargin{1}, 'jmobject')
    future = jm__pool_call_all(jm__slots_of(varargin{1}, 'pool', 'parfevalOnAll', 1), ...
                               varargin{2:end});
  else
    future = jm__pool_call_all(jm__pool_current(true), varargin{:});
  end
end
