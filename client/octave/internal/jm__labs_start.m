function jm__labs_start(pool, words)
  % Starts the pool's labs, with the values that they had when they were released.
  earlier = earlier_await();
  count = jm__record(pool).size;
  job = jm__pool_labs(pool, words, [count, count], 'jm__lab_serve', 1, {earlier}, ...
                      'AtMostOnce', true);
  started = false;
  unwind_protect
    __jm__('labs_connect', jm__record(job).connection, jm__record(job).id);
    [tasks, inputs] = labs_assign(greetings(job, count), earlier, job);
    earlier_tasks = jm__labs('tasks');
    jm__labs('job', job);
    jm__labs('tasks', tasks);
    jm__labs('order', 0);
    jm__labs('patience', 60 * min(5, get(jm__objects('pool', pool), 'IdleTimeout')));
    jm__labs_order(1:count, 'jm__lab_store', inputs, 0);
    started = true;
  unwind_protect_cleanup
    if ~started && jm__labs('job')
      jm__labs('tasks', earlier_tasks);
      jm__labs('job', 0);
    end
    if ~started
      jm__job_destroy(job);
    end
  end_unwind_protect
  jm__record(pool, 'has_labs', true);
  jm__labs('released', 0);
  jm__labs('saved', {});
  if earlier
    jm__job_destroy(earlier);
  end
end

function earlier = earlier_await()
  try
    jm__labs_saved([]);
  catch failure
    if ~strcmp(failure.identifier, 'jobmanager:labLost')
      rethrow(failure);
    end
    jm__warn('labLost', '%s', failure.message);
  end
  earlier = jm__labs('released');
end

% For each task, the lab whose values its Octave still has, or 0.
function held = greetings(job, count)
  held = NaN(1, count);
  while any(isnan(held))
    [kind, task, ~, value] = jm__labs_next(0.25);
    if strcmp(kind, 'reply')
      held(task) = value;
    elseif strcmp(kind, 'ended')
      error('jobmanager:failed', 'the labs could not start: %s', jm__labs_cause(job, 1:count));
    elseif strcmp(kind, 'none')
      jm__job_state(job); % for its warning, if the workers cannot take the job
    end
  end
end

% An Octave that was a lab is the same lab again, so that its open files and globals still fit.
function [tasks, inputs] = labs_assign(held, earlier, job)
  count = numel(held);
  [~, tasks] = ismember(1:count, held);
  moved = find(~tasks);
  tasks(moved) = setdiff(1:count, tasks);
  saved = cell(1, count);
  if earlier
    saved(moved) = jm__labs_saved(moved);
  end
  inputs = arrayfun(@(lab) {'restore', job, lab, saved{lab}}, 1:count, 'UniformOutput', false);
end
