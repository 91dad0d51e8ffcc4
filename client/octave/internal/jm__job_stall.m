function stalled = jm__job_stall(slot, deadline, seconds)
  % Waits on a job that was not submitted, which only a deadline can end.
  job = jm__record(slot);
  stalled = ~job.submitted;
  if stalled && isinf(deadline)
    error('jobmanager:notSubmitted', 'job %d would never start: submit it first', job.id);
  elseif stalled
    pause(seconds);
  end
end
