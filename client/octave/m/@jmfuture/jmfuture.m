function futures = jmfuture(slots, numbers)
  % Futures have jmobject's fields and methods, but not its subsasgn. For a class that has one,
  % Octave copies the whole array at each futures(i) = parfeval(...).
  if nargin == 0
    [slots, numbers] = deal(0);
  elseif ~isscalar(slots) || ~isscalar(numbers)
    [slots, numbers] = deal(num2cell(slots), num2cell(numbers));
  end
  futures = class(struct('kind', 'future', 'slot', slots, 'number', numbers), 'jmfuture');
end
