function reached = waitForState(objects, state, timeout)
  % waitForState(job)
  % reached = waitForState(job, state, timeout)
  %
  % Waits until jobs or tasks are in a state, or past it: 'queued', 'running' or by default
  % 'finished'. Gives false if the timeout, in seconds, comes first. Ctrl-C ends only the wait.
  %
  % See also: submit, getAllOutputArguments
  [slots, numbers, kind] = jm__slots_of(objects, {'job', 'task', 'future'}, 'waitForState');
  if nargin < 2 || isempty(state)
    state = 'finished';
  elseif ~any(strcmpi(state, {'pending', 'queued', 'running', 'finished'}))
    error('jobmanager:invalid', 'the state to wait for is ''queued'', ''running'' or ''finished''');
  end
  deadline = Inf;
  if nargin > 2 && ~isempty(timeout)
    deadline = time() + jm__checked('wait', 'The timeout', timeout);
  end
  in_time = true;
  if ~isempty(slots)
    [slots, places] = jm__by_slot(slots);
  end
  for i = 1:numel(slots)
    if strcmp(kind, 'job')
      in_time = in_time && jm__job_wait(slots(i), lower(state), deadline);
    else
      in_time = in_time && jm__tasks_wait(slots(i), numbers(places{i}), lower(state), deadline);
    end
  end
  if nargout
    reached = in_time;
  end
end
