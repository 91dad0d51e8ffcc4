function reached = jm__job_wait(slot, state, deadline)
  % Whether the job is in or past that state by the deadline. Callbacks run meanwhile.
  wanted = jm__state_rank(state);
  slice = ifelse(strcmp(state, 'finished'), 0.1, 0.02);
  seconds = 0;
  while true
    now_in = jm__job_state(slot, seconds);
    jm__callbacks_run();
    reached = jm__state_rank(now_in) >= wanted;
    seconds = min(slice, deadline - time());
    if reached || seconds <= 0
      return;
    end
    jm__job_stall(slot, deadline, seconds);
  end
end
