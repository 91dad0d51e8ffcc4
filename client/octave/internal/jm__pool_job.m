function slot = jm__pool_job(pool_slot, words)
  % The pool's open job, or a new one if its runners lack the present code for these words.
  pool = jm__record(pool_slot);
  if pool.has_labs
    jm__labs_release(false);
  end
  slot = pool.open;
  if ~slot || ~jm__pool_job_fits(pool_slot, slot, words)
    jm__pool_job_retire(pool_slot);
    slot = jm__pool_job_new(pool_slot, words, 'independent', [1, pool.size]);
    jm__pool_job_open(slot, true);
    jm__record(pool_slot, 'open', slot);
  end
end
