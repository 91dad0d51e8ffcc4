function pause(cluster)
  % Stops the manager from starting tasks until resume(cluster). Those that run go on.
  __jm__('pause_queue', jm__record(jm__slots_of(cluster, 'cluster', 'pause', 1)).connection, true);
end
