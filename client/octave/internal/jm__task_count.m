function count = jm__task_count(slot)
  % Destroyed tasks included.
  job = jm__job_living(slot);
  if job.draft
    count = __jm__('draft_summary', job.draft);
  elseif job.cluster
    count = jm__report('job', job.connection, job.id).tasks.total;
  else
    count = max(job.count, numlabs());
  end
end
