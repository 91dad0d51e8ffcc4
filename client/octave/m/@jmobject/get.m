function values = get(objects, names)
  % value = get(object, 'Name')
  % values = get(objects, {'Name', ...})   a row for each object, and a column for each name
  % all = get(object)                      a struct
  %
  % A name may be in any case, or a prefix that fits one property.
  [slots, numbers, kind] = jm__slots_of(objects, kinds_of(objects), 'get');
  if nargin < 2
    names = fieldnames(objects);
    values = cell2struct(get(objects, names), names, 2);
    return;
  end
  as_cell = iscell(names) || numel(slots) ~= 1;
  if ~iscell(names)
    names = {names};
  end
  values = cell(numel(slots), numel(names));
  if ~isempty(slots)
    [slots, places] = jm__by_slot(slots);
    for column = 1:numel(names)
      getter = jm__property_find(kind, names{column}).get;
      for i = 1:numel(slots)
        values(places{i}, column) = getter(slots(i), numbers(places{i}));
      end
    end
  end
  if ~as_cell
    values = values{1};
  end
end
