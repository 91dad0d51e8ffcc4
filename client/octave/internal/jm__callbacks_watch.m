function jm__callbacks_watch(slot)
  % Has a submitted job's callbacks run from now on, if it has any.
  job = jm__record(slot);
  if ~job.submitted || ~job.cluster || ~(job.has_task_callbacks ...
      || any(isfield(job.own, {'QueuedFcn', 'RunningFcn', 'FinishedFcn'})))
    return;
  end
  jm__callbacks_enable();
  jm__session('watched', union(jm__session('watched'), slot));
  jm__callbacks_run();
end
