function object = jm__object_unpack(name, description, object)
  % Makes an object from what jm__object_pack gave. A handle's contents may refer back to it, so it
  % was made blank before they were read, and is given here.
  if isscalar(description)
    object = saved_load(name, description{1});
    return;
  end
  [contents, parents] = description{:};
  if iscell(parents)
    old_class_prepare(name);
    object = __jm_object__('old', name, contents, parents);
  elseif iscell(contents)
    object = __jm_object__('join', name, contents);
    return;
  elseif nargin < 3
    object = __jm_object__('fill', __jm_object__('blank', name), contents);
  else
    object = __jm_object__('fill', object, contents);
  end
  if jm__class_has(name, 'loadobj', parents)
    if iscell(parents)
      object = loadobj(object);
    else
      object = static_load(name, object);
    end
  end
end

function object = static_load(name, saved)
  object = eval([name '.loadobj(saved)']);
end

% What saveobj gave in place of an object.
function object = saved_load(name, saved)
  if isempty(meta.class.fromName(name))
    object = __jm_object__('old', name, saved, {});
    if jm__class_has(name, 'loadobj', {})
      object = loadobj(object);
    end
  elseif jm__class_has(name, 'loadobj', false)
    object = static_load(name, saved);
  else
    object = __jm_object__('fill', __jm_object__('blank', name), saved);
  end
end

% Only its constructor says which classes an old class is superior to.
function old_class_prepare(name)
  persistent prepared = {};
  if ~any(strcmp(name, prepared))
    prepared{end + 1} = name;
    try
      evalc('[~] = feval(name);');
    catch
      % It needs arguments.
    end
  end
end
