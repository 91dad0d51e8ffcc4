function future = Future()
  % The same as parallel.FevalFuture.
  future = parallel.FevalFuture();
end
