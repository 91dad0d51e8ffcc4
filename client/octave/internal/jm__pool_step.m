function varargout = jm__pool_step(number, bytes)
  % On a worker, makes a call that is for all of a pool's workers, and keeps what it leaves.
  % With no arguments, gives the number of the last such call, and the folder that it ended in.
  persistent last = 0;
  persistent directory = pwd();
  mlock();
  if nargin == 0
    varargout = {last, directory};
    return;
  end
  last = number;
  cd(directory);
  unwind_protect
    call = __jm__('decode', bytes);
    [callee, count, inputs] = call{:};
    if count == 0
      feval(callee, inputs{:});
    else
      [varargout{1:count}] = feval(callee, inputs{:});
    end
  unwind_protect_cleanup
    directory = pwd();
    __jm__('keep_state');
  end_unwind_protect
end
