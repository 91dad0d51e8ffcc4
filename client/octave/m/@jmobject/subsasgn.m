function objects = subsasgn(objects, path, value)
  if ~isobject(objects)
    objects = jmobject('', [], []);
  end
  if isscalar(path) && strcmp(path.type, '()')
    if isobject(value)
      % Elements that are passed over become objects that were never assigned.
      before = numel(objects);
      objects(path.subs{:}) = value;
      if numel(objects) > before + 1
        objects(cellfun('isempty', {objects.slot})) = jmobject();
      end
    elseif isequal(size(value), [0, 0])
      objects(path.subs{:}) = [];
    else
      error('jobmanager:invalid', 'an array of jobs or tasks cannot hold a %s', class(value));
    end
    return;
  end
  target = objects;
  if strcmp(path(1).type, '()')
    target = objects(path(1).subs{:});
    path(1) = [];
  end
  if ~strcmp(path(1).type, '.')
    error('jobmanager:invalid', 'jobs and tasks are indexed with (), not with {}');
  end
  name = path(1).subs;
  if ~isscalar(path)
    inner = get(target, name);
    if isa(inner, 'jmobject') && any(strcmp({path(2:end).type}, '.'))
      subsasgn(inner, path(2:end), value);
      return;
    end
    value = subsasgn(inner, path(2:end), value);
  end
  set(target, name, value);
end
