function [name, description, identity, words] = jm__object_pack(object)
  % An object as data for jm__object_unpack. Every reference to one handle has the same identity,
  % and anything else has 0. The words name what it needs: see jm__code_collect and jm__job_supply.
  [name, contents, parents, identity] = __jm_object__('take', object);
  description = {contents, parents};
  words = {name};
  if isstruct(contents) && strcmp(name, 'parallel.pool.Constant')
    words = contents.Words;
  elseif any(strcmp(name, {'parallel.pool.DataQueue', 'parallel.pool.PollableDataQueue'}))
    words = {'#queue'};
  end
  if ~iscell(contents) && jm__class_has(name, 'saveobj', parents)
    saved = saveobj(object);
    if strcmp(class(saved), name)
      [~, description{:}] = __jm_object__('take', saved);
    else
      description = {saved};
    end
  end
end
