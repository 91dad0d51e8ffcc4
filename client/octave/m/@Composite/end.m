function last = end(c, position, count)
  last = ifelse(count == 1 || position == 2, numel(c.remote.keys), 1);
end
