function varargout = jm__without_object(name, varargin)
  % Runs when a method is called without an object. Those that make a job use the default cluster.
  if any(strcmp(name, {'createJob', 'createParallelJob', 'createCommunicatingJob'})) ...
     && (nargin == 1 || ischar(varargin{1}))
    [cluster, options] = jm__cluster_chosen(jm__pairs(varargin));
    varargout = {feval(name, jm__objects('cluster', cluster), options{:})};
    return;
  elseif any(strcmp(name, {'destroy', 'cancel'})) && nargin == 2 && isempty(varargin{1})
    varargout = {};
    return;
  end
  error('jobmanager:invalid', ...
        '%s: the first argument must be a cluster, job, task or future: see "help %s"', name, name);
end
