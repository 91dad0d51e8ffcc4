function future = afterEach(futures, varargin)
  % afterEach(queue, F)
  % future = afterEach(futures, F, N)
  % future = afterEach(futures, F, N, 'PassFuture', true)
  %
  % Has the client call F with each value that is sent to a DataQueue; or, for N outputs, with the
  % outputs of each future as it finishes, or with that future itself.
  %
  % See also: afterAll, parallel.pool.DataQueue, parfeval
  future = parallel.AfterEachFuture(futures, false, varargin{:});
end
