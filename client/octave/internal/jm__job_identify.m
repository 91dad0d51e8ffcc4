function jm__job_identify(slot, id)
  % Notes a job's ID, by which findJob gives the same object again.
  job = jm__record(slot);
  if job.id ~= id
    cluster = jm__record(job.cluster);
    jm__record(job.cluster, 'ids', [cluster.ids, id], 'jobs', [cluster.jobs, slot]);
    jm__record(slot, 'id', id);
  end
end
