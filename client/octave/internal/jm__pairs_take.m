function [value, list] = jm__pairs_take(list, names, value)
  % Takes an option out of what jm__pairs gave. `value` is its default.
  found = ismember(lower(list(1, :)), lower(names));
  if any(found)
    value = list{2, find(found, 1, 'last')};
  end
  list(:, found) = [];
end
