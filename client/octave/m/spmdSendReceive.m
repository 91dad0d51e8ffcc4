function varargout = spmdSendReceive(varargin)
  % received = spmdSendReceive(to, from, value, tag)
  %
  % Today's name for labSendReceive: see "help labSendReceive".
  [varargout{1:nargout}] = labSendReceive(varargin{:});
end
