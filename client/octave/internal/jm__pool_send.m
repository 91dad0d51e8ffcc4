function numbers = jm__pool_send(slot, callee, count, inputs)
  % Adds a task to a pool's open job for each list of arguments. It does not wait for the manager.
  draft = jm__record(slot).draft;
  [first, last] = __jm__('draft_add', draft, callee, count, inputs, true);
  __jm__('draft_push', draft);
  numbers = first:last;
end
