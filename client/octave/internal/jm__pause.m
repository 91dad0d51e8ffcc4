function varargout = jm__pause(varargin)
  % pause(seconds)
  %
  % Octave's own pause, during which the callbacks of afterEach, jobs and tasks run.
  if nargin ~= 1 || nargout || ~isnumeric(varargin{1}) || ~isscalar(varargin{1}) ...
     || ~(varargin{1} >= 0) || strcmp(builtin('pause', 'query'), 'off')
    [varargout{1:nargout}] = builtin('pause', varargin{:});
    return;
  end
  deadline = time() + double(varargin{1});
  do
    jm__callbacks_run();
    builtin('pause', max(0, min(0.05, deadline - time())));
  until time() >= deadline
  jm__callbacks_run();
end
