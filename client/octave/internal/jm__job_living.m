function job = jm__job_living(slot)
  % A job's record, unless the job was destroyed.
  job = jm__record(slot);
  if job.destroyed
    error('jobmanager:destroyed', 'job %d has been destroyed', job.id);
  end
end
