function jm__job_destroy(slot)
  job = jm__record(slot);
  if job.destroyed
    return;
  end
  if job.id
    try
      __jm__('control', job.connection, job.id, 'destroy');
    catch failure
      if ~strcmp(failure.identifier, 'jobmanager:notFound')
        rethrow(failure);
      end
    end
  end
  jm__queue_forget(slot);
  if job.watch
    __jm__('watch_close', job.watch);
  end
  jm__job_close(slot);
  jm__task_own(slot, 0);
  jm__record(slot, 'destroyed', true, 'watch', 0, 'data', [], 'callee', [], 'own', struct());
end
