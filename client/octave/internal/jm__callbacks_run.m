function jm__callbacks_run()
  % Runs the callbacks that are due. Octave has one thread, so this is called while waiting, when
  % a State is read, in pause, and while the prompt is idle.
  persistent running = false;
  if running || ~jm__session('hooked')
    return;
  end
  running = true;
  unwind_protect
    for slot = jm__session('watched')(:)'
      if job_announce(slot)
        jm__session('watched', setdiff(jm__session('watched'), slot));
      end
    end
    queues_announce();
    futures_continue();
  unwind_protect_cleanup
    running = false;
  end_unwind_protect
end

function queues_announce()
  if ~isempty(jm__session('listened'))
    jm__queue_collect(0);
  end
  [value, callbacks] = jm__queue_store('due');
  while ~isempty(callbacks)
    for callback = callbacks
      try
        callback{1}(value);
      catch failure
        jm__warn('callbackFailed', 'the function of afterEach failed: %s', failure.message);
      end
    end
    [value, callbacks] = jm__queue_store('due');
  end
end

% Their functions may add more.
function futures_continue()
  over = cellfun(@(future) advance(future), jm__session('continuations'));
  futures = jm__session('continuations');
  futures(find(over)) = [];
  jm__session('continuations', futures);
end

% Gives whether there is nothing more to come.
function over = job_announce(slot)
  state = jm__job_state(slot);
  over = any(strcmp(state, {'finished', 'destroyed'}));
  if strcmp(state, 'destroyed')
    return;
  end
  events = {'Pending', 'Queued', 'Running', 'Finished'};
  for rank = max(2, jm__record(slot).announced + 1):jm__state_rank(state)
    if strcmp(events{rank}, 'Finished')
      tasks_announce(slot, Inf);
    end
    jm__record(slot, 'announced', rank);
    own = jm__record(slot).own;
    if isfield(own, [events{rank} 'Fcn'])
      call(own.([events{rank} 'Fcn']), jm__objects('job', slot), events{rank});
    end
  end
  tasks_announce(slot, ifelse(over, Inf, 0));
end

function tasks_announce(slot, seconds)
  while jm__record(slot).has_task_callbacks && ~jm__record(slot).destroyed
    numbers = jm__tasks_ended(slot, seconds);
    if isempty(numbers)
      return;
    end
    for number = numbers
      for event = {'Running', 'Finished'}
        call(jm__task_own(slot, number, [event{1} 'Fcn']){1}, ...
             jm__objects('task', slot, number), event{1});
      end
    end
  end
end

function call(callback, object, name)
  if isempty(callback)
    return;
  end
  event = struct('Type', lower(name), 'Source', object);
  try
    if ischar(callback)
      evalin('base', callback);
    elseif iscell(callback)
      feval(callback{1}, object, event, callback{2:end});
    else
      callback(object, event);
    end
  catch failure
    jm__warn('callbackFailed', 'a %sFcn failed: %s', name, failure.message);
  end
end
