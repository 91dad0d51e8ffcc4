function pctRunOnAll(varargin)
  % pctRunOnAll COMMAND
  % pctRunOnAll('COMMAND')
  %
  % Runs a command here and on each worker of the open pool, in their base workspaces, and waits.
  %
  % See also: parfevalOnAll
  if nargin == 0 || ~iscellstr(varargin)
    print_usage();
  end
  command = strjoin(varargin, ' ');
  evalin('base', command);
  pool = jm__pool_current(~isempty(getenv('JM_OCTAVE_POOL')));
  if pool
    jm__record(pool, 'step_words', union(jm__record(pool).step_words, {command})(:)');
    future = jm__pool_call_all(pool, 'evalin', 0, 'base', command);
    fetchOutputs(future);
    printf('%s', future.Diary{:});
  end
end
