function varargout = spmdBroadcast(varargin)
  % value = spmdBroadcast(sender, value)
  %
  % Today's name for labBroadcast: see "help labBroadcast".
  [varargout{1:nargout}] = labBroadcast(varargin{:});
end
