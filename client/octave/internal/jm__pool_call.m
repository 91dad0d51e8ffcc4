function future = jm__pool_call(pool, callee, count, varargin)
  % parfeval, on the pool in this slot.
  if nargin < 3
    error('jobmanager:invalid', 'parfeval takes a function, its number of outputs and its arguments');
  elseif ~pool || pool ~= jm__session('pool')
    error('jobmanager:destroyed', 'that pool has been deleted, or this is one of its workers');
  end
  callee = jm__checked('function', 'The function', callee);
  count = jm__checked('count', 'The number of outputs', count);
  [~, words] = __jm__('encode', {callee, varargin});
  slot = jm__pool_job(pool, words);
  future = jmobject('future', slot, jm__pool_send(slot, callee, count, {varargin}));
end
