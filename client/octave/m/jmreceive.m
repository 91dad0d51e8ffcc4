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
  [connection, id, rest] = jm__mailbox_chosen(varargin, 'jmreceive', true);
  if numel(rest) > 1
    print_usage();
  elseif numlabs() > 1
    error('jobmanager:invalid', 'in a communicating job, use labReceive');
  end
  timeout = jm__checked('wait', 'The timeout', [rest, {Inf}]{1});
  [value, task] = __jm__('receive', connection, id, timeout);
end
