function varargout = jm__own_pool(count, callee, varargin)
  % In the task of a job of the Type 'pool': makes the call with a pool open. A task may not submit
  % jobs, so the pool is on a personal cluster of its own, within the slots that the task has.
  home = tempname(tempdir(), 'jm-pool-');
  setenv('JM_HOME', home);
  setenv('JM_PROFILE', 'local');
  unwind_protect
    __jm__('local_start', count);
    parpool('local', count);
    [varargout{1:nargout}] = callee(varargin{:});
  unwind_protect_cleanup
    delete(gcp('nocreate'));
    __jm__('local_stop');
    jm__session('clusters', []);
    confirm_recursive_rmdir(false, 'local');
    [~] = rmdir(home, 's');
  end_unwind_protect
end
