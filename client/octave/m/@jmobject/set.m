function set(objects, varargin)
  % set(objects, 'Name', value, ...)
  % set(objects, struct)
  % set(objects, {'Name', ...}, values)   with one row of values, or a row for each object
  [slots, numbers, kind] = jm__slots_of(objects, kinds_of(objects), 'set');
  if numel(varargin) == 2 && iscellstr(varargin{1}) && iscell(varargin{2})
    [names, values] = varargin{:};
    if columns(values) ~= numel(names) || ~any(rows(values) == [1, numel(slots)])
      error('jobmanager:invalid', ...
            'set needs a column of values for each name, and a row for each object');
    end
    for i = 1:numel(slots)
      set(objects(i), [names(:)'; values(min(i, end), :)]{:});
    end
  elseif ~isempty(slots)
    [slots, places] = jm__by_slot(slots);
    for pair = jm__pairs(varargin)
      property = jm__property_find(kind, pair{1});
      if isempty(property.set)
        error('jobmanager:readOnly', 'a %s''s %s cannot be set', kind, property.names{1});
      end
      for i = 1:numel(slots)
        property.set(slots(i), numbers(places{i}), pair{2});
      end
    end
  end
end
