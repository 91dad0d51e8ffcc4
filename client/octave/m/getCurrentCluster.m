function cluster = getCurrentCluster()
  % cluster = getCurrentCluster()
  %
  % In a batch job with a Pool, that pool's cluster. Elsewhere, []: no other task can submit jobs.
  cluster = [];
  if jm__session('current_job') && jm__session('pool')
    cluster = get(gcp(), 'Cluster');
  end
end
