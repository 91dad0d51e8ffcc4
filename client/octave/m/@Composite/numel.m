function count = numel(c, varargin)
  count = jm__index_count(size(c.remote.keys), varargin);
end
