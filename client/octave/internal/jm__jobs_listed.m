function slots = jm__jobs_listed(cluster_slot)
  % All of a cluster's jobs, in queue order.
  cluster = jm__record(cluster_slot);
  [ids, names, times] = __jm__('jobs', cluster.connection);
  [known, at] = ismember(ids, cluster.ids);
  slots = zeros(size(ids));
  slots(known) = cluster.jobs(at(known));
  job = jm__job_record(cluster_slot, 0);
  job.loaded = false;
  for i = find(~known)
    job.id = ids(i);
    job.values.Name = names{i};
    job.created = times(i);
    slots(i) = jm__record(0, job);
  end
  jm__record(cluster_slot, 'ids', [cluster.ids, ids(~known)], 'jobs', [cluster.jobs, slots(~known)]);
end
