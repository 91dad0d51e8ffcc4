function varargout = spmdBarrier(varargin)
  % spmdBarrier()
  %
  % Today's name for labBarrier: see "help labBarrier".
  [varargout{1:nargout}] = labBarrier(varargin{:});
end
