function varargout = findTask(job, varargin)
  % tasks = findTask(job)
  % tasks = findTask(job, 'Property', value, ...)
  % [pending, running, finished] = findTask(job, ...)
  %
  % Gives a job's tasks in order.
  %
  % See also: findJob, createTask
  jm__slots_of(job, 'job', 'findTask', 1);
  varargout = {jm__matching(get(job, 'Tasks'), varargin)};
  if nargout > 1
    varargout = jm__by_state(varargout{1}, {'pending', 'running', 'finished'});
  end
end
