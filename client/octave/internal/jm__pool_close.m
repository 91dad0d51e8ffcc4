function jm__pool_close(slot)
  % Cancels a pool's futures, and frees their results.
  for job = jm__record(slot).jobs
    jm__job_destroy(job);
  end
  if jm__session('pool') == slot
    jm__session('pool', 0);
  end
end
