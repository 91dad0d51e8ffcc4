classdef PollableDataQueue < jm__queue
  % queue = parallel.pool.PollableDataQueue()
  %
  % Others call send(queue, value). In the Octave that made it, [value, ok] = poll(queue, timeout)
  % gives the next value, or [] and false if none comes within the seconds, by default 0.
  % One that a task made can be sent to for as long as that task runs.
  %
  % See also: parallel.pool.DataQueue
  methods
    function [value, found] = poll(self, timeout)
      require_own(self, 'poll');
      deadline = time();
      if nargin > 1
        deadline += jm__checked('wait', 'The timeout', timeout);
      end
      [value, found] = jm__queue_store('take', self.Id);
      seconds = 0;
      while isempty(found) && seconds >= 0
        jm__queue_collect(seconds);
        jm__callbacks_run();
        [value, found] = jm__queue_store('take', self.Id);
        seconds = min(0.05, deadline - time());
      end
      found = ~isempty(found);
    end
  end
end
