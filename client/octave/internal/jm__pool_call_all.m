function future = jm__pool_call_all(pool_slot, callee, count, varargin)
  % parfevalOnAll, on the pool in this slot. The call runs at once on workers that start together,
  % and later on any other Octave before it does work for the pool.
  if nargin < 3
    error('jobmanager:invalid', ...
          'parfevalOnAll takes a function, its number of outputs and its arguments');
  elseif ~pool_slot || pool_slot ~= jm__session('pool')
    error('jobmanager:destroyed', 'that pool has been deleted, or this is one of its workers');
  end
  callee = jm__checked('function', 'The function', callee);
  count = jm__checked('count', 'The number of outputs', count);
  [bytes, words] = __jm__('encode', {callee, count, varargin});
  jm__labs_release(false);
  jm__pool_job_retire(pool_slot);
  pool = jm__record(pool_slot);
  job = jm__pool_labs(pool_slot, words, [pool.least, pool.size], 'jm__pool_step_task', 1, ...
                      {numel(pool.steps) + 1, bytes});
  jm__pool_step_add(pool_slot, callee, count, varargin, {});
  if any(strcmp('#queue', jm__record(job).words))
    jm__queue_listen(job);
  end
  if any(strncmp(words, '#', 1))
    % A worker that makes the call later needs these Constants too.
    jm__record(pool_slot, 'step_inputs', [pool.step_inputs, {callee, varargin}]);
  end
  future = parallel.FevalOnAllFuture(job, callee, count, varargin);
end
