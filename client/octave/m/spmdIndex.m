function varargout = spmdIndex(varargin)
  % index = spmdIndex()
  %
  % Today's name for labindex: see "help labindex".
  [varargout{1:nargout}] = labindex(varargin{:});
end
