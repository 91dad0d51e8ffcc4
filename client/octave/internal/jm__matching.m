function found = jm__matching(objects, criteria)
  % The objects whose properties have these values, for findJob and findTask.
  found = objects;
  if numel(criteria) == 1 && is_function_handle(criteria{1})
    found = found(logical(arrayfun(criteria{1}, found)));
    return;
  end
  for pair = jm__pairs(criteria)
    [name, wanted] = pair{:};
    same = ifelse(ischar(wanted) && strcmpi(name, 'State'), @strcmpi, @isequal);
    found = found(logical(cellfun(@(value) same(value, wanted), get(found, {name}))), 1);
  end
end
