classdef jm__queue < handle
  % What DataQueue and PollableDataQueue share. A copy in another Octave can only be sent to.
  properties (Dependent)
    QueueLength
  end

  properties (Hidden)
    Id
    Address = []; % of one that a task made: its job and its number
  end

  methods
    function self = jm__queue()
      self.Id = jm__new_id();
      jm__queue_store('new', self.Id);
      if __jm__('current_task')
        self.Address = [jm__record(jm__session('current_job')).id, __jm__('current_task')];
      end
    end

    function send(self, value)
      if nargin < 2
        error('jobmanager:invalid', 'send takes a queue and a value');
      elseif jm__queue_store('has', self.Id)
        jm__queue_store('add', self.Id, value);
        jm__callbacks_run();
      elseif ~isempty(self.Address)
        __jm__('queue_post', connection_to(self), self.Address(1), self.Address(2), false, ...
               {self.Id, value});
      elseif __jm__('current_task')
        __jm__('queue_send', {self.Id, value});
      else
        error('jobmanager:otherSession', 'this queue is from another session');
      end
    end

    function count = get.QueueLength(self)
      count = 0;
      if jm__queue_store('has', self.Id)
        jm__queue_collect(0);
        count = jm__queue_store('count', self.Id);
      end
    end

    function disp(self)
      printf('  %s, QueueLength %d\n', class(self), self.QueueLength);
    end
  end

  methods (Access = protected)
    function require_own(self, caller)
      if ~jm__queue_store('has', self.Id)
        error('jobmanager:invalid', '%s works only in the Octave that made the queue', caller);
      end
    end

    function connection = connection_to(self)
      connection = 0;
      for cluster = jm__session('clusters')
        if any(jm__record(cluster).ids == self.Address(1))
          connection = jm__record(cluster).connection;
        end
      end
    end
  end
end
