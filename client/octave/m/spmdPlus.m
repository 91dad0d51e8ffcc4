function varargout = spmdPlus(varargin)
  % total = spmdPlus(value, target)
  %
  % Today's name for gplus: see "help gplus".
  [varargout{1:nargout}] = gplus(varargin{:});
end
