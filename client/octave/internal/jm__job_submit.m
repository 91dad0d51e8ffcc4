function jm__job_submit(slot, holds)
  % Queues a pending job, or with `holds` leaves it whole on the manager, still pending.
  job = jm__job_living(slot);
  if job.submitted
    if ~strcmp(jm__job_state(slot), 'pending')
      jm__job_pending(slot, 'submit it again');
    end
    __jm__('control', job.connection, job.id, 'release');
    return;
  end
  unwanted = union(job.cancelled_tasks, job.destroyed_tasks);
  if __jm__('draft_summary', job.draft) == 0 && ~holds
    error('jobmanager:invalid', 'job %d has no tasks: add some with createTask', job.id);
  end
  held = holds || ~isempty(unwanted);
  jm__job_open(slot, false, {'hold'; mat2str(held)});
  sent = false;
  unwind_protect
    __jm__('draft_send', job.draft, true);
    sent = true;
  unwind_protect_cleanup
    % The manager drops a job that arrives in part, so another try gets another ID.
    if ~sent
      jm__record(slot, 'id', 0);
    end
  end_unwind_protect
  jm__job_close(slot);
  job = jm__record(slot);
  jm__tasks_cancel(slot, unwanted);
  if held && ~holds && ~__jm__('wait', job.connection, job.id, 0).ended
    __jm__('control', job.connection, job.id, 'release');
  end
  jm__job_state(slot); % for its warning, if no worker can take the job
  jm__callbacks_watch(slot);
end
