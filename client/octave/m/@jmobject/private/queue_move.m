function queue_move(action, job)
  pending = jm__job_living(jm__slots_of(job, 'job', action, 1));
  if ~pending.submitted
    error('jobmanager:notSubmitted', 'job %d is not in the queue: submit it first', pending.id);
  end
  __jm__('control', pending.connection, pending.id, action);
end
