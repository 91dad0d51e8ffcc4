function future = afterAll(futures, varargin)
  % future = afterAll(futures, F, N)
  % future = afterAll(futures, F, N, 'PassFuture', true)
  %
  % Once all the futures have finished, has the client call F for N outputs with what fetchOutputs
  % gives, or with the futures themselves.
  %
  % See also: afterEach, parfeval
  future = parallel.AfterEachFuture(futures, true, varargin{:});
end
