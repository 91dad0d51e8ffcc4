function yes = exist(c, labs)
  % yes = exist(c)
  % yes = exist(c, labs)
  %
  % Whether each of these labs, or of all, has a value.
  yes = ~cellfun('isempty', c.remote.keys) & ~isempty(jm__remote_labs(c.remote));
  if nargin > 1
    yes = yes(labs_indexed(c, {labs}));
  end
end
