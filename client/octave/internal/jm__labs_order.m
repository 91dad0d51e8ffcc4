function [outputs, failure] = jm__labs_order(labs, callee, inputs, count)
  % Has these labs call a function for `count` outputs, 0 or 1, and gives a cell with each lab's.
  % `inputs` has a list of arguments for each lab, or one for all. Lab 0 is this Octave itself.
  % A lab's error stops the others. It is raised, or else given with the field `lab`.
  if labs(1) == 0
    [outputs, failure] = call_here(callee, inputs{1}, count);
  else
    [outputs, failure] = call_there(labs, callee, inputs, count);
  end
  if nargout < 2 && ~isempty(failure)
    error(struct('message', failure.message, 'identifier', failure.identifier));
  end
end

function [outputs, failure] = call_here(callee, inputs, count)
  [outputs, failure] = deal(cell(1, count), []);
  was_alone = __jm__('lab_alone', true);
  unwind_protect
    [outputs{:}] = feval(callee, inputs{:});
  unwind_protect_cleanup
    __jm__('lab_alone', was_alone);
  end_unwind_protect
end

function [outputs, failure] = call_there(labs, callee, inputs, count)
  job = jm__labs('job');
  tasks = jm__labs('tasks')(labs);
  is_for_all = numel(labs) == numel(jm__labs('tasks'));
  number = jm__labs('order') + 1;
  jm__labs('order', number);
  freed = jm__labs('freed');
  % An order without an output prepares for another, which the labs must stay for.
  orders = struct('freed', {freed}, 'tasks', tasks, 'callee', callee, 'inputs', inputs, ...
                  'count', count, 'patience', ifelse(count, jm__labs('patience'), 300));
  began = time();
  answered = false;
  unwind_protect
    order_send(job, tasks, number, num2cell(orders));
    [replies, failure] = jm__labs_replies(job, labs, tasks, number);
    answered = true;
  unwind_protect_cleanup
    jm__labs('is_idle', answered && (is_for_all || jm__labs('is_idle')));
    if ~answered && jm__labs('job')
      __jm__('labs_stop', tasks, number);
    end
  end_unwind_protect
  if is_for_all
    jm__labs('ordered_at', began);
    jm__labs('freed', jm__labs('freed')(numel(freed) + 1:end));
  end
  for name = [replies.gathered]
    jm__gather_notice(name{1});
  end
  jm__callbacks_run();
  outputs = {replies.output};
end

function order_send(job, tasks, number, orders)
  try
    __jm__('labs_order', tasks, number, orders);
  catch failure
    if strcmp(failure.identifier, 'jobmanager:notFound')
      jm__labs_lost(job);
    end
    rethrow(failure);
  end
end
