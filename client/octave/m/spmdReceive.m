function varargout = spmdReceive(varargin)
  % [value, source, tag] = spmdReceive(source, tag)
  %
  % Today's name for labReceive: see "help labReceive".
  [varargout{1:nargout}] = labReceive(varargin{:});
end
