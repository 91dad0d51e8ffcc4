function [connection, id, rest] = jm__mailbox_chosen(given, caller, takes_job)
  % The job that a call starts with, or else 0 and 0 for the running task's own.
  [connection, id, rest] = deal(0, 0, given);
  if ~isempty(given) && isa(given{1}, 'jmobject')
    slot = jm__slots_of(given{1}, 'job', caller, 1);
    job = jm__job_living(slot);
    if ~job.submitted
      error('jobmanager:notSubmitted', 'job %d has no mailbox yet: submit it first', job.id);
    end
    [connection, id, rest] = deal(job.connection, job.id, given(2:end));
  elseif isempty(getCurrentTask()) && takes_job
    error('jobmanager:invalid', '%s takes a job first: only a task has one of its own', caller);
  elseif isempty(getCurrentTask())
    connection = jm__record(jm__cluster_open('')).connection;
  end
end
