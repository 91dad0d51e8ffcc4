function count = length(c)
  count = numel(c.remote.keys);
end
