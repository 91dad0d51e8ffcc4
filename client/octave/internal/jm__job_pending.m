function job = jm__job_pending(slot, action)
  % A job's record, if the job can still be changed.
  job = jm__record(slot);
  if job.submitted || job.destroyed
    jm__job_living(slot);
    error('jobmanager:submitted', 'cannot %s: job %d has been submitted', action, job.id);
  end
end
