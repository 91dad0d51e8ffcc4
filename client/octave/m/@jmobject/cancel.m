function cancel(objects, ~)
  % cancel(jobs)
  % cancel(tasks)
  %
  % Stops jobs, tasks or futures, which are then 'finished'. Results so far are kept, and each task
  % that was cut short has the ErrorIdentifier 'jobmanager:cancelled'.
  %
  % See also: destroy
  [slots, numbers, kind] = jm__slots_of(objects, {'job', 'task', 'future'}, 'cancel');
  for slot = unique(slots)(:)'
    job = jm__job_living(slot);
    if ~strcmp(kind, 'job')
      jm__tasks_cancel(slot, numbers(slots == slot));
    else
      if ~job.submitted
        jm__job_submit(slot, true);
      end
      if ~strcmp(jm__job_state(slot), 'finished')
        __jm__('control', job.connection, job.id, 'cancel');
      end
    end
  end
  % A worker that cannot be reached would keep this waiting until it is given up.
  waitForState(objects, 'finished', 30);
end
