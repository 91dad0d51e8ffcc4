function future = parfeval(pool, callee, count, varargin)
  % See "help parfeval".
  if nargin < 3 || ~isobject(pool)
    error('jobmanager:invalid', ['parfeval takes a function, its number of outputs and its ' ...
                                 'arguments, none of which can be a job or a cluster']);
  end
  pool = jm__slots_of(pool, 'pool', 'parfeval', 1);
  if pool ~= jm__session('pool')
    error('jobmanager:destroyed', 'that pool has been deleted');
  end
  callee = jm__checked('function', 'The function', callee);
  count = jm__checked('count', 'The number of outputs', count);
  [~, words] = __jm__('encode', {callee, varargin});
  slot = jm__pool_job(pool, words);
  job = jm__record(slot);
  number = __jm__('draft_add', job.draft, callee, count, {varargin}, true);
  if ~job.submitted
    jm__record(slot, 'code', jm__job_open(slot, true, cell(2, 0)), 'submitted', true);
  end
  jm__record(slot, 'futures', number);
  __jm__('draft_send', job.draft, false);
  future = jmobject('future', slot, number);
end
