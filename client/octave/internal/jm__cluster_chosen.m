function [slot, options] = jm__cluster_chosen(options)
  % Takes the options that choose a cluster out of a one-call function's.
  [cluster, options] = jm__pairs_take(options, {'Cluster', 'Profile', 'Configuration'}, '');
  [name, options] = jm__pairs_take(options, {'JobManager'}, '');
  [host, options] = jm__pairs_take(options, {'LookupURL'}, '');
  if isa(cluster, 'jmobject')
    slot = jm__slots_of(cluster, 'cluster', 'Cluster', 1);
  elseif isempty(name) && isempty(host)
    slot = jm__cluster_configured(cluster);
  else
    [slots, why_none] = jm__clusters_find(name, host);
    if isempty(slots)
      error('jobmanager:notFound', '%s', why_none);
    end
    slot = slots(1);
  end
end
