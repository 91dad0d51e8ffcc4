function chosen = labs_indexed(c, subscripts)
  % The labs that these subscripts choose. c(:) is a row, as c itself is.
  count = numel(c.remote.keys);
  try
    chosen = (1:count)(subscripts{:});
  catch
    error('Octave:index-out-of-bounds', 'this Composite has the labs 1 to %d', count);
  end
  if isequal(subscripts, {':'})
    chosen = chosen';
  end
end
