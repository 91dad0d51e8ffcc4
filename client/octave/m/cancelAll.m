function cancelAll(queue)
  % cancelAll(pool.FevalQueue)
  %
  % Cancels a pool's futures that have not finished.
  %
  % See also: cancel, parfeval
  if nargin ~= 1 || ~isfield(queue, 'Parent')
    print_usage();
  end
  queue = get(queue.Parent, 'FevalQueue');
  cancel(queue.QueuedFutures);
  cancel(queue.RunningFutures);
end
