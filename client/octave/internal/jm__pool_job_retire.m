function jm__pool_job_retire(pool_slot)
  % The pool's open job takes no more calls, and so ends with its last.
  slot = jm__record(pool_slot).open;
  jm__record(pool_slot, 'open', 0);
  if slot && jm__record(slot).draft
    job = jm__record(slot);
    count = __jm__('draft_summary', job.draft);
    jm__record(pool_slot, 'calls', job.earlier_futures + count);
    __jm__('draft_send', job.draft, true);
    jm__job_close(slot);
  end
end
