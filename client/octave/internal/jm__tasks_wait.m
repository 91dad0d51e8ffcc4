function reached = jm__tasks_wait(slot, numbers, state, deadline)
  % Whether all these tasks are in or past that state by the deadline. Callbacks run meanwhile.
  wanted = jm__state_rank(state);
  while true
    job = jm__record(slot);
    if strcmp(state, 'finished') && job.submitted && job.cluster && ~job.destroyed
      numbers = numbers(~[jm__tasks_read(slot, numbers, 'ended'){:}]);
    else
      numbers = numbers(jm__state_rank(jm__tasks_states(slot, numbers)) < wanted);
    end
    jm__callbacks_run();
    reached = isempty(numbers);
    seconds = min(ifelse(strcmp(state, 'finished'), 0.1, 0.02), deadline - time());
    if reached || seconds <= 0
      return;
    end
    job = jm__record(slot);
    if ~job.destroyed && ~jm__job_stall(slot, deadline, seconds)
      await_end(job, max(numbers), seconds);
    end
  end
end

function await_end(job, number, seconds)
  watch = __jm__('watch_open', job.connection, job.id, number, number);
  unwind_protect
    __jm__('watch_next', watch, seconds);
  unwind_protect_cleanup
    __jm__('watch_close', watch);
  end_unwind_protect
end
