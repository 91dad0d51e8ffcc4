function [source, words, farewell] = jm__constant_new(id, value, cleanup)
  % Makes what a Constant holds. When `farewell` is cleared, so is the value, here and on the pool.
  source.kind = 'value';
  if is_function_handle(value)
    source.kind = 'function';
  elseif isa(value, 'Composite')
    [source.kind, value] = deal('composite', value(:));
  end
  [bytes, words] = __jm__('encode', {value, cleanup});
  words{end + 1} = ['#' id];
  source.reference = jm__pool_put(0, bytes);
  jm__shared(id, struct('bytes', bytes, 'reference', {source.reference}));
  [pool, step] = deal(jm__session('pool'), 0);
  if pool && strcmp(source.kind, 'function')
    step = jm__pool_step_add(pool, 'jm__constant_value', 1, {id, source}, words);
  end
  if pool && ~isempty(cleanup)
    jm__record(pool, 'cleanups', [jm__record(pool).cleanups, {id}]);
  end
  is_large = ~iscell(source.reference);
  farewell = onCleanup(@() jm__constant_end(id, pool, step, is_large));
end
