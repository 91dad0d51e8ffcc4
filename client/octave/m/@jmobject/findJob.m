function varargout = findJob(cluster, varargin)
  % jobs = findJob(cluster)
  % jobs = findJob(cluster, 'Property', value, ...)
  % [pending, queued, running, finished] = findJob(cluster, ...)
  %
  % Gives a cluster's jobs in queue order, those of earlier sessions too.
  %
  % See also: findTask, createJob
  slot = jm__slots_of(cluster, 'cluster', 'findJob', 1);
  varargout = {jm__matching(jm__objects('job', jm__jobs_listed(slot)), varargin)};
  if nargout > 1
    varargout = jm__by_state(varargout{1}, {'pending', 'queued', 'running', 'finished'});
  end
end
