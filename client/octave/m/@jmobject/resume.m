function resume(cluster)
  % resume(cluster)
  %
  % Lets the manager start tasks again, after pause(cluster). Both are for admins.
  __jm__('pause_queue', jm__record(jm__slots_of(cluster, 'cluster', 'resume', 1)).connection, ...
         false);
end
