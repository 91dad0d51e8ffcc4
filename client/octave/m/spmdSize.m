function varargout = spmdSize(varargin)
  % count = spmdSize()
  %
  % Today's name for numlabs: see "help numlabs".
  [varargout{1:nargout}] = numlabs(varargin{:});
end
