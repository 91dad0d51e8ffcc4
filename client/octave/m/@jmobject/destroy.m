function destroy(objects)
  % destroy(jobs)
  % destroy(tasks)
  %
  % Stops jobs, and removes them and their results from the manager. A task that is destroyed is
  % cancelled, and no longer counts among its job's tasks.
  %
  % See also: cancel
  [slots, numbers, kind] = jm__slots_of(objects, {'job', 'task', 'pool'}, 'destroy');
  for slot = unique(slots)(:)'
    if strcmp(kind, 'job')
      jm__job_destroy(slot);
    elseif strcmp(kind, 'pool')
      jm__pool_close(slot);
    elseif ~jm__record(slot).destroyed
      jm__tasks_cancel(slot, numbers(slots == slot));
      jm__record(slot, 'destroyed_tasks', ...
                        union(jm__job_loaded(slot).destroyed_tasks, numbers(slots == slot)));
    end
  end
end
