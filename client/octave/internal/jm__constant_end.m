function jm__constant_end(id, pool_slot, step, is_large)
  % Frees a Constant here and on the pool. If a step of that pool makes it, later workers skip that.
  jm__constant_drop(id);
  if step && pool_slot == jm__session('pool')
    steps = jm__record(pool_slot).steps;
    steps{step} = __jm__('encode', {'jm__yield', 0, {}});
    jm__record(pool_slot, 'steps', steps);
  end
  pool_slot = jm__session('pool');
  if pool_slot && any(strcmp(id, jm__record(pool_slot).cleanups))
    jm__pool_clean_up(pool_slot, {id});
  elseif pool_slot && (step || is_large)
    jm__pool_step_add(pool_slot, 'jm__constant_drop', 0, {id}, {});
  end
end
