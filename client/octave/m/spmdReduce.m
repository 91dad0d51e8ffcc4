function varargout = spmdReduce(varargin)
  % result = spmdReduce(F, value, target)
  %
  % Today's name for gop: see "help gop".
  [varargout{1:nargout}] = gop(varargin{:});
end
