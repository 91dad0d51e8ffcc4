function answer = jm__dcr_stage(decompose, reduce, start)
  % On a worker: jmdcr's decompose or reduce task. `start` holds the initial value, if there is one.
  answer = [];
  unwind_protect
    if __jm__('dcr_open')
      feval(decompose, @(piece) __jm__('dcr_add', piece));
      __jm__('dcr_finish');
    else
      answer = fold(reduce, start);
    end
  unwind_protect_cleanup
    __jm__('dcr_close');
  end_unwind_protect
end

function answer = fold(reduce, start)
  if isempty(start)
    start = __jm__('dcr_next');
  end
  if isempty(start)
    error('jobmanager:invalid', 'decompose gave no pieces, and there is no Initial value');
  end
  answer = start{1};
  next = __jm__('dcr_next');
  while ~isempty(next)
    answer = feval(reduce, answer, next{1});
    next = __jm__('dcr_next');
  end
end
