function saved = jm__labs_saved(labs)
  % What these labs gave when they were released. It waits for that, and brings their files home.
  job = jm__labs('released');
  saved = jm__labs('saved');
  tasks = jm__labs('tasks');
  if job && isempty(saved)
    jm__job_wait(job, 'finished', Inf);
    if ~strcmp(jm__job_state(job), 'finished') ...
       || ~all(strcmp({[jm__tasks_read(job, tasks, 'files'){:}].state}, 'succeeded'))
      jm__labs_lost(job);
    end
    saved = cell(size(tasks));
  end
  unread = labs(cellfun('isempty', saved(labs)));
  if ~isempty(unread)
    saved(unread) = [jm__tasks_read(job, tasks(unread), 'results'){:}];
  end
  jm__labs('saved', saved);
  saved = saved(labs);
end
