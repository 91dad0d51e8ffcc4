function report = jm__cluster_report(slot)
  % The personal cluster is first given time to have its worker, so that its size is known.
  cluster = jm__record(slot);
  if cluster.personal
    __jm__('local_start', 0);
  end
  report = jm__report('cluster', cluster.connection);
end
