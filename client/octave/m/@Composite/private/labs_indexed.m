function chosen = labs_indexed(c, subscripts)
  % The labs that these subscripts choose.
  count = numel(c.remote.keys);
  try
    chosen = (1:count)(subscripts{:});
  catch
    error('Octave:index-out-of-bounds', 'this Composite has the labs 1 to %d', count);
  end
end
