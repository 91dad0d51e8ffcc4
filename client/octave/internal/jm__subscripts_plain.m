function [indices, fits] = jm__subscripts_plain(subscripts, sizes)
  % Subscripts as rows of positive numbers, and whether they all lie within an array of that size.
  sizes = jm__size_folded(sizes, numel(subscripts));
  [indices, fits] = deal(subscripts, true);
  for dim = 1:numel(subscripts)
    index = subscripts{dim};
    if strcmp(index, ':')
      index = 1:sizes(dim);
    elseif islogical(index)
      index = find(index);
    elseif ~isreal(index) || any(index(:) < 1 | index(:) ~= fix(index(:)))
      error('Octave:bad-index', 'subscripts must be whole numbers from 1, or logicals');
    end
    indices{dim} = full(double(index(:)'));
    fits = fits && all(indices{dim} <= sizes(dim));
  end
end
