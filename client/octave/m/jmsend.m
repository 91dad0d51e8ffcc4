function jmsend(varargin)
  % jmsend(job, value)
  % jmsend(job, value, 'Task', n)
  % jmsend(value, 'Group', name)
  %
  % Sends a value of at most 512 MiB to all of a job's tasks and its client, to one task, or to each
  % of your jobs in a group. A task may leave out the job, for its own. A string can also be read
  % with "jm receive".
  %
  % See also: jmreceive, labSend
  to_group = nargin > 2 && strcmpi(varargin{end - 1}, 'Group');
  [connection, id, rest] = jm__mailbox_chosen(varargin, 'jmsend', ~to_group);
  [task, options] = jm__pairs_take(jm__pairs(rest(2:end)), {'Task'}, 0);
  [group, options] = jm__pairs_take(options, {'Group'}, '');
  if isempty(rest) || ~isempty(options)
    print_usage();
  end
  __jm__('send', connection, id, jm__checked('text', 'Group', group), ...
         jm__checked('count', 'Task', task), rest{1}, ischar(rest{1}) && isrow(rest{1}));
end
