function jm__job_destroy(slot, keeps_results)
  % With `keeps_results`, a job with 'Reuse' goes only from this session, and expires later.
  job = jm__record(slot);
  if job.destroyed
    return;
  end
  if job.id
    try
      stays = nargin > 1 && keeps_results && jm__job_reuses(job);
      if stays && ~__jm__('wait', job.connection, job.id, 0).ended
        __jm__('control', job.connection, job.id, 'cancel');
      end
      __jm__('control', job.connection, job.id, ifelse(stays, 'delivered', 'destroy'));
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
