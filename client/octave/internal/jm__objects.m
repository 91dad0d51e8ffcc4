function found = jm__objects(kind, slots, numbers)
  % A column with one object for each slot or number.
  if nargin < 3
    numbers = 0;
  end
  if strcmp(kind, 'future')
    found = jmfuture(slots(:), numbers(:));
  else
    found = jmobject(kind, slots(:), numbers(:));
  end
end
