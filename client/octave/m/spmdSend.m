function varargout = spmdSend(varargin)
  % spmdSend(value, labs, tag)
  %
  % Today's name for labSend: see "help labSend".
  [varargout{1:nargout}] = labSend(varargin{:});
end
