function jm__pool_close(slot)
  % Cancels a pool's futures, and frees their results.
  if jm__session('pool') == slot
    jm__session('pool', 0);
  end
  unwind_protect
    jm__pool_labs_release(slot, true);
  unwind_protect_cleanup
    for job = jm__record(slot).jobs
      jm__job_destroy(job);
    end
    jm__record(slot, 'open', 0, 'code', [], 'steps', {});
  end_unwind_protect
end
