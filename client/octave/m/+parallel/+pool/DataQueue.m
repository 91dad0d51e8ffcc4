classdef DataQueue < jm__queue
  % queue = parallel.pool.DataQueue()
  %
  % Workers call send(queue, value), and afterEach(queue, F) has the client call F(value) for each.
  % That happens while the client is in parfor, spmd, pause or a wait, or its prompt is idle.
  %
  % See also: parallel.pool.PollableDataQueue
  methods
    function listener = afterEach(self, callback)
      require_own(self, 'afterEach');
      if nargin ~= 2 || ~is_function_handle(callback)
        error('jobmanager:invalid', 'afterEach takes a queue and a function handle');
      end
      name = jm__new_id();
      jm__queue_store('listen', self.Id, {name, callback});
      jm__callbacks_enable();
      jm__callbacks_run();
      if nargout
        listener = jm__objects('listener', jm__record(0, struct('queue', self.Id, 'name', name)));
      end
    end
  end
end
