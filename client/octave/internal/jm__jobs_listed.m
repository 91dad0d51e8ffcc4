function slots = jm__jobs_listed(cluster_slot)
  % All of a cluster's jobs, in queue order.
  cluster = jm__record(cluster_slot);
  listed = jm__report('jobs', cluster.connection);
  [known, at] = ismember(cellfun(@(each) each.id, listed), cluster.ids);
  slots = zeros(size(listed));
  slots(known) = cluster.jobs(at(known));
  for i = find(~known)
    job = jm__job_record(cluster_slot, 0);
    job.values.Name = listed{i}.name;
    job.created = listed{i}.submitted_at;
    job.loaded = false;
    slots(i) = jm__record(0, job);
    jm__job_identify(slots(i), listed{i}.id);
  end
end
