function future = jm__pool_call(pool_slot, callee, count, inputs)
  % parfeval, on the pool in this slot. Loops call it thousands of times a second, so it adds the
  % call to the open job at once, and takes it back if the job turns out to lack its code.
  if ~(is_function_handle(callee) && isa(count, 'double') && isscalar(count) && any(count == 0:9))
    callee = jm__checked('function', 'The function', callee);
    count = jm__checked('count', 'The number of outputs', count);
  end
  pool = jm__record(pool_slot);
  draft = 0;
  if pool.open && ~pool.has_labs
    draft = jm__record(pool.open).draft;
  end
  if draft
    [number, ~, words] = __jm__('draft_add', draft, callee, count, {inputs}, true);
    fits = false;
    unwind_protect
      fits = jm__pool_job_fits(pool_slot, pool.open, words);
    unwind_protect_cleanup
      if ~fits
        __jm__('draft_keep', draft, number - 1);
      end
    end_unwind_protect
    if fits
      __jm__('draft_push', draft);
      future = jmfuture(pool.open, number);
      return;
    end
  elseif pool_slot ~= jm__session('pool')
    error('jobmanager:destroyed', 'that pool has been deleted');
  else
    [~, words] = __jm__('encode', {callee, inputs});
  end
  slot = jm__pool_job(pool_slot, words);
  future = jmfuture(slot, jm__pool_send(slot, callee, count, {inputs}));
end
