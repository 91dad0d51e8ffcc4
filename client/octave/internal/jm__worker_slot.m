function slot = jm__worker_slot(cluster_slot, name)
  % The record of a cluster's worker. With no cluster, it is the worker that this process runs on.
  known = jm__session('workers');
  at = find([known.cluster] == cluster_slot & strcmp(name, {known.name}), 1);
  if isempty(at)
    slot = jm__record(0, struct('kind', 'worker', 'cluster', cluster_slot, 'name', name));
    jm__session('workers', [known, struct('cluster', cluster_slot, 'name', name, 'slot', slot)]);
  else
    slot = known(at).slot;
  end
end
