function jm__pool_close(slot)
  % Cancels a pool's futures, and frees their results.
  if jm__session('pool') ~= slot
    return;
  end
  unwind_protect
    jm__labs_release(true);
    if ~isempty(jm__record(slot).cleanups)
      cancelAll(get(jm__objects('pool', slot), 'FevalQueue'));
      jm__pool_clean_up(slot, jm__record(slot).cleanups);
    end
  unwind_protect_cleanup
    jm__session('pool', 0);
    for job = jm__record(slot).jobs
      jm__job_destroy(job);
    end
    jm__record(slot, 'open', 0, 'code', [], 'steps', {}, 'step_inputs', {});
  end_unwind_protect
end
