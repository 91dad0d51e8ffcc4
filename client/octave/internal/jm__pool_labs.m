function slot = jm__pool_labs(pool_slot, words, range, callee, count, inputs, varargin)
  % Submits a job of the pool whose workers start together, and each make this one call.
  % Any more arguments are the job's properties.
  [~, call_words] = __jm__('encode', {callee, inputs});
  slot = jm__pool_job_new(pool_slot, [words(:)', call_words], 'spmd', range);
  set(jm__objects('job', slot), varargin{:});
  __jm__('draft_add', jm__record(slot).draft, callee, count, {inputs}, true);
  jm__pool_job_open(slot, false);
end
