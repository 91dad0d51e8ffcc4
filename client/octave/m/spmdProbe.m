function varargout = spmdProbe(varargin)
  % [ready, source, tag] = spmdProbe(source, tag)
  %
  % Today's name for labProbe: see "help labProbe".
  [varargout{1:nargout}] = labProbe(varargin{:});
end
