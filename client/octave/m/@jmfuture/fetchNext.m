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
  unread = true(size(slots));
  for slot = jobs_of(slots)
    read = jm__job_living(slot).read;
    known = slots == slot & numbers <= numel(read);
    unread(known) = ~read(numbers(known));
  end
  if ~any(unread)
    error('jobmanager:allRead', 'all of these futures have been read');
  end
  index = await_one(slots .* unread, numbers, deadline);
  varargout = cell(1, nargout - 1);
  if ~isempty(index)
    [failure, results] = futures_take(slots(index), numbers(index));
    jm__callbacks_run();
    varargout = results{1};
    if ~isempty(failure) || numel(varargout) < nargout - 1
      jm__outputs_stacked(failure, results, nargout - 1, {}); % which raises the error
    end
  end
end

function jobs = jobs_of(slots)
  jobs = sort(slots);
  jobs = jobs(diff([0, jobs]) > 0);
end

% The one that ended first, of those whose slot is not 0.
function index = await_one(slots, numbers, deadline)
  jobs = jobs_of(slots);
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
  ended = jm__record(slot).ended;
  at = zeros(1, max([ended, numbers]));
  at(numbers(slots == slot)) = find(slots == slot);
  index = at(ended(find(at(ended), 1)));
  if isempty(index)
    index = [];
  end
end

function grew = ended_extend(slot, seconds)
  fresh = jm__tasks_ended(slot, seconds);
  jm__record(slot, 'ended', [jm__record(slot).ended, fresh]);
  grew = ~isempty(fresh);
end
