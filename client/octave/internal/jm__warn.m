function jm__warn(id, varargin)
  % A warning without the package's own call stack.
  warning('off', 'backtrace', 'local');
  warning(['jobmanager:' id], varargin{:});
end
