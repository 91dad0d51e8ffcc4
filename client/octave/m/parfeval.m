function future = parfeval(callee, count, varargin)
  % future = parfeval(F, N, a, b, ...)
  % future = parfeval(pool, F, N, a, b, ...)
  %
  % Starts F(a, b, ...) on the cluster, for N outputs, and returns at once. Get them with
  % fetchOutputs or fetchNext. A future has a State, an Error and a Diary, can be waited for and
  % cancelled, and lasts until its pool is deleted or Octave exits.
  %
  % See also: fetchNext, fetchOutputs, gcp, jmmap
  if nargin < 2
    print_usage();
  end
  pool = jm__session('pool');
  if ~pool && ~(pool = jm__pool_current(true))
    error('jobmanager:invalid', 'a pool''s worker cannot call parfeval');
  end
  future = jm__pool_call(pool, callee, count, varargin);
end
