function [value, task] = jmreceive(varargin)
  % [value, task] = jmreceive(job)
  % [value, task] = jmreceive(job, timeout)
  %
  % Waits for a job's next message, and gives it with the ID of the task that sent it, or 0 for a
  % client. Both are [] if the seconds pass, or the job has ended with none left. A task may leave
  % out the job, for its own.
  %
  %   if ~isempty(jmreceive(0)), return; end   % another task has found the answer
  %
  % See also: jmsend, labReceive
  [connection, id, rest, slot] = jm__mailbox_chosen(varargin, 'jmreceive', true);
  if numel(rest) > 1
    print_usage();
  elseif numlabs() > 1
    error('jobmanager:invalid', 'in a communicating job, use labReceive');
  end
  timeout = jm__checked('wait', 'The timeout', [rest, {Inf}]{1});
  deadline = time() + timeout;
  if slot && is_read_with_queues(slot, deadline)
    [value, task] = kept_take(slot);
  else
    [value, task] = __jm__('receive', connection, id, deadline - time());
  end
end

% If so, it waits for a message to be kept. A second reader would take values from the queues.
function yes = is_read_with_queues(slot, deadline)
  seconds = 0;
  while jm__record(slot).mailbox && isempty(jm__record(slot).messages) && seconds >= 0
    jm__queue_collect(seconds);
    seconds = min(0.05, deadline - time());
  end
  yes = jm__record(slot).mailbox || ~isempty(jm__record(slot).messages);
end

function [value, task] = kept_take(slot)
  [value, task] = deal([]);
  messages = jm__record(slot).messages;
  if ~isempty(messages)
    jm__record(slot, 'messages', messages(2:end));
    [bytes, kind, task] = messages{1}{:};
    if strcmp(kind, 'value')
      value = __jm__('decode', bytes);
    else
      value = char(bytes);
    end
  end
end
