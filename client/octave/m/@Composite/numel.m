function count = numel(c, varargin)
  count = numel(c.remote.keys, varargin{:});
end
