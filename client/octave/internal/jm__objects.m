function found = jm__objects(kind, slots, numbers)
  % The constructor of jmobject: a column with one object for each slot or number.
  if nargin < 3
    numbers = 0;
  end
  found = jmobject(kind, slots(:), numbers(:));
end
