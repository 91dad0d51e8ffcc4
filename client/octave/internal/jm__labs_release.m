function jm__labs_release(closing)
  % Ends the tasks of the pool's labs, if it has any, which frees their slots. Unless the pool is
  % closing, each gives its values as its result, and the next labs start with them.
  job = jm__labs('job');
  if job
    jm__record(jm__session('pool'), 'has_labs', false);
    jm__labs('job', 0);
    jm__labs('released', job);
    tell_to_leave(~closing);
  end
  if closing
    jm__labs('generation', jm__labs('generation') + 1);
    files_fetch();
  end
end

function tell_to_leave(saves)
  try
    __jm__('labs_order', jm__labs('tasks'), jm__labs('order') + 1, ...
           {struct('freed', {jm__labs('freed')}, 'saves', saves)});
  catch
    % Their job or the manager is gone. Whoever next needs them learns why.
    jm__labs('is_idle', false);
  end
  __jm__('labs_disconnect');
end

% A lab that Ctrl-C could not stop must not keep the pool from closing.
function files_fetch()
  job = jm__labs('released');
  jm__labs('released', 0);
  jm__labs('saved', {});
  if job && jm__job_wait(job, 'finished', time() + ifelse(jm__labs('is_idle'), 3600, 2)) ...
     && strcmp(jm__job_state(job), 'finished')
    jm__tasks_read(job, jm__labs('tasks'), 'files');
  end
end
