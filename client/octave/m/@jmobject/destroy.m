function destroy(objects)
  % destroy(jobs)
  % destroy(tasks)
  %
  % Stops jobs, and removes them and their results from the manager. A task that is destroyed is
  % cancelled, and no longer counts among its job's tasks.
  %
  % See also: cancel
  [slots, numbers, kind] = jm__slots_of(objects, {'job', 'task', 'future', 'pool', 'listener'}, 'destroy');
  for slot = unique(slots)(:)'
    if strcmp(kind, 'job')
      jm__job_destroy(slot);
    elseif strcmp(kind, 'pool')
      jm__pool_close(slot);
    elseif strcmp(kind, 'listener')
      jm__queue_store('unlisten', jm__record(slot).queue, jm__record(slot).name);
    elseif ~jm__record(slot).destroyed
      jm__tasks_cancel(slot, numbers(slots == slot));
      jm__record(slot, 'destroyed_tasks', ...
                        union(jm__job_loaded(slot).destroyed_tasks, numbers(slots == slot)));
    end
  end
end
