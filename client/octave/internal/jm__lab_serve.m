function saved = jm__lab_serve(earlier_job)
  % The task that is one of a pool's labs. It runs the client's orders until it is told to leave or
  % has waited too long, and then gives its values.
  __jm__('lab_reply', 0, jm__lab_store('held', earlier_job));
  warning('off', 'backtrace', 'local');
  patience = 300;
  while true
    [number, bytes] = __jm__('lab_order', patience);
    if number == 0
      __jm__('lab_reply', 0, []);
      saved = jm__lab_store('save');
      return;
    end
    order = __jm__('decode', bytes);
    bytes = [];
    jm__lab_store('free', order.freed);
    if isfield(order, 'saves')
      saved = jm__lab_store(ifelse(order.saves, 'save', 'clear'));
      return;
    end
    patience = order.patience;
    order_answer(number, order);
    order = [];
  end
end

function order_answer(number, order)
  jm__labs('gathered', {});
  jm__labs('in_drange', false);
  reply = struct('output', [], 'failure', []);
  try
    reply = order_run(order, reply);
  catch failure
    reply.failure = failure_packed(failure);
  end
  fflush(stdout);
  [reply.printed, reply.traffic] = __jm__('lab_end');
  reply.gathered = jm__labs('gathered');
  jm__labs('gathered', []);
  try
    __jm__('lab_reply', number, reply);
  catch failure
    [reply.output, reply.failure] = deal([], failure_packed(failure));
    __jm__('lab_reply', number, reply);
  end
end

% The client's stop comes as Ctrl-C does, which `catch` cannot see. An error takes its place.
function reply = order_run(order, reply)
  is_over = false;
  unwind_protect
    try
      if __jm__('lab_begin', order.tasks)
        stop();
      elseif order.count
        reply.output = feval(order.callee, order.inputs{:});
      else
        feval(order.callee, order.inputs{:});
      end
    catch failure
      reply.failure = failure_packed(failure);
    end
    if __jm__('lab_settle')
      pause(2); % for the signal, if it is still on its way
    end
    is_over = true;
  unwind_protect_cleanup
    if ~is_over
      stop();
    end
  end_unwind_protect
end

function stop()
  error('jobmanager:stopped', 'the lab was stopped');
end

function failure = failure_packed(caught)
  failure = jm__error_portable(caught, [mfilename('fullpath') '.m']);
  failure.stack(startsWith({failure.stack.file}, [jm__home() '/'])) = [];
end
