function [name, description, identity] = jm__object_pack(object)
  % An object as data for jm__object_unpack. Every reference to one handle has the same identity,
  % and anything else has 0.
  [name, contents, parents, identity] = __jm_object__('take', object);
  description = {contents, parents};
  if ~iscell(contents) && jm__class_has(name, 'saveobj', parents)
    saved = saveobj(object);
    if strcmp(class(saved), name)
      [~, description{:}] = __jm_object__('take', saved);
    else
      description = {saved};
    end
  end
end
