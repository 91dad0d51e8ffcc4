function varargout = wait(objects, varargin)
  % wait(job)
  % reached = wait(job, state, timeout)
  %
  % The same as waitForState, for jobs, tasks and futures.
  %
  % See also: waitForState, fetchOutputs
  [varargout{1:nargout}] = waitForState(objects, varargin{:});
end
