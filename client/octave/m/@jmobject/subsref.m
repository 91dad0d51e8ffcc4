function varargout = subsref(objects, path)
  % After a dot, nargout is the number of objects whatever the caller wants, so a method gives one.
  varargout = jm__list(follow(objects, path), nargout);
end

% Gives a cell, since a path such as Tasks.ID has many values.
function values = follow(objects, path)
  if isempty(path)
    values = {objects};
    return;
  elseif isstruct(objects) && isscalar(path) && strcmp(path.subs, 'getReport')
    values = {getReport(objects)};
    return;
  elseif ~isa(objects, 'jmobject')
    values = {subsref(objects, path)};
    return;
  elseif strcmp(path(1).type, '{}')
    error('jobmanager:invalid', 'jobs and tasks are indexed with (), not with {}');
  elseif strcmp(path(1).type, '()')
    values = follow(objects(path(1).subs{:}), path(2:end));
    return;
  end
  [name, path] = deal(path(1).subs, path(2:end));
  if ~is_method(name, objects)
    values = get(objects, {name});
  elseif isempty(path) || ~strcmp(path(1).type, '()')
    values = method_call(name, objects, {});
  else
    values = method_call(name, objects, path(1).subs);
    path(1) = [];
  end
  if isscalar(values)
    values = follow(values{1}, path);
  elseif ~isempty(path)
    error('jobmanager:invalid', '%s gives %d values, and only one can be indexed', name, ...
          numel(values));
  end
end

function yes = is_method(name, objects)
  persistent names = [methods(class(objects)); {'batch'; 'parpool'; 'matlabpool'; 'parfevalOnAll'}];
  yes = any(strcmp(name, names));
end

function results = method_call(name, objects, inputs)
  persistent silent = {'addAttachedFiles', 'cancel', 'delete', 'demote', 'destroy', 'diary', ...
                       'disp', 'listAutoAttachedFiles', 'matlabpool', 'pause', 'promote', ...
                       'resume', 'saveAsProfile', 'saveProfile', 'set', 'submit', 'ticBytes', ...
                       'updateAttachedFiles'};
  results = {};
  if any(strcmp(name, silent)) || (any(strcmp(name, {'wait', 'waitForState'})) && isempty(inputs))
    feval(name, objects, inputs{:});
  else
    results = {feval(name, objects, inputs{:})};
  end
end
