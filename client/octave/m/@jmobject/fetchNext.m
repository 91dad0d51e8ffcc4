function [index, varargout] = fetchNext(futures, timeout)
  % [index, a, b, ...] = fetchNext(futures)
  % [index, a, b, ...] = fetchNext(futures, timeout)
  %
  % Waits for a future that has not been read to finish, and gives its index and outputs. If it
  % failed, it is marked as read and its error is raised. On a timeout all outputs are [].
  %
  % See also: parfeval, fetchOutputs
  [slots, numbers] = jm__slots_of(futures, 'future', 'fetchNext');
  deadline = Inf;
  if nargin > 1
    deadline = time() + jm__checked('wait', 'The timeout', timeout);
  end
  unread = false(size(slots));
  for slot = unique(slots)
    unread(slots == slot) = ~ismember(numbers(slots == slot), jm__job_living(slot).read);
  end
  if ~any(unread)
    error('jobmanager:allRead', 'all of these futures have been read');
  end
  index = await_one(slots .* unread, numbers, deadline);
  varargout = cell(1, nargout - 1);
  if ~isempty(index)
    [failure, results] = futures_take(futures(index));
    jm__callbacks_run();
    varargout = jm__outputs_stacked(failure, results, nargout - 1, {});
  end
end

% The one that ended first, of those whose slot is not 0.
function index = await_one(slots, numbers, deadline)
  jobs = setdiff(slots, 0)(:)';
  seconds = 0;
  do
    for slot = jobs
      index = first_ended(slot, slots, numbers);
      while isempty(index) && ended_extend(slot, seconds / numel(jobs))
        index = first_ended(slot, slots, numbers);
      end
      if ~isempty(index)
        return;
      end
    end
    jm__callbacks_run();
    seconds = min(0.05, deadline - time());
  until seconds <= 0
end

function index = first_ended(slot, slots, numbers)
  [~, at] = ismember(jm__record(slot).ended, numbers .* (slots == slot));
  index = at(find(at, 1));
  if isempty(index)
    index = [];
  end
end

function grew = ended_extend(slot, seconds)
  fresh = jm__tasks_ended(slot, seconds);
  jm__record(slot, 'ended', [jm__record(slot).ended, fresh]);
  grew = ~isempty(fresh);
end
