function [sample, sizes] = jm__array_sample(value)
  % An empty array of the type of any array's elements, and its size. The labs are not asked.
  switch class(value)
    case 'distributed'
      array = struct(value);
      [sample, sizes] = deal(array.sample, array.size);
    case 'codistributed'
      array = struct(value);
      [sample, sizes] = deal(array.local([]), array.layout.size);
    case 'Composite'
      [sample, sizes] = deal({}, size(struct(value).remote.keys));
    otherwise
      [sample, sizes] = deal(value, size(value));
  end
end
