function [numbers, over] = jm__tasks_ended(slot, seconds)
  % Some of the tasks that have ended since the last call. `over` says that all have been given.
  job = jm__job_flushed(slot);
  if ~job.watch
    job.watch = __jm__('watch_open', job.connection, job.id, 1, Inf);
    jm__record(slot, 'watch', job.watch);
  end
  [numbers, over] = __jm__('watch_next', job.watch, seconds);
end
