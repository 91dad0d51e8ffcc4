function job = jm__job_flushed(slot)
  % A living job's record, once the manager has all the tasks that were sent to it.
  job = jm__job_living(slot);
  if job.draft && job.submitted
    __jm__('draft_send', job.draft, false);
  end
end
