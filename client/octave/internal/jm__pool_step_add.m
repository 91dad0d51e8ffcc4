function number = jm__pool_step_add(pool_slot, callee, count, inputs, words)
  % Adds a call that each of the pool's workers makes once, before any later work.
  pool = jm__record(pool_slot);
  [bytes, own_words] = __jm__('encode', {callee, count, inputs});
  number = numel(pool.steps) + 1;
  jm__record(pool_slot, 'steps', [pool.steps, {bytes}], 'version', pool.version + 1, ...
             'step_words', unique([pool.step_words, own_words, words]));
end
