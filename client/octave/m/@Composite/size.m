function varargout = size(c, varargin)
  [varargout{1:max(1, nargout)}] = size(c.remote.keys, varargin{:});
end
