function varargout = spmdCat(varargin)
  % joined = spmdCat(value, dimension, target)
  %
  % Today's name for gcat: see "help gcat".
  [varargout{1:nargout}] = gcat(varargin{:});
end
