function sizes = jm__size_folded(sizes, count)
  % The size as so many subscripts see it: the last runs over all that remains.
  sizes(end + 1:count) = 1;
  sizes = [sizes(1:count - 1), prod(sizes(count:end))];
end
