function state = jm__job_state(slot, seconds)
  % A job's state as MDCE names it, once it has finished or the seconds have passed.
  job = jm__record(slot);
  if job.destroyed
    state = 'destroyed';
  elseif ~job.submitted
    state = 'pending';
  elseif ~job.cluster
    state = 'running';
  else
    if nargin < 2
      seconds = 0;
    end
    try
      progress = __jm__('wait', job.connection, job.id, seconds);
    catch failure
      if ~strcmp(failure.identifier, 'jobmanager:notFound')
        rethrow(failure);
      end
      state = 'destroyed';
      return;
    end
    state = state_name(progress);
    if ~isempty(progress.warning) && ~job.warned && job.draft == 0 && job.loaded
      jm__record(slot, 'warned', true);
      jm__warn('waiting', 'job %d waits: %s', job.id, progress.warning);
    end
  end
end

function state = state_name(progress)
  if progress.ended
    state = 'finished';
  elseif isempty(progress.state)
    state = 'unavailable';
  elseif any(strcmp(progress.state, {'pending', 'queued'}))
    state = progress.state;
  else
    state = 'running';
  end
end
