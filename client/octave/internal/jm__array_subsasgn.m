function value = jm__array_subsasgn(~, value, steps, given)
  % Assignment to elements of a distributed or codistributed array.
  kind = class(value);
  if strcmp(steps(1).type, '.')
    error('jobmanager:invalid', 'a %s array has no fields: gather it first', kind);
  elseif numel(steps) > 1
    given = subsasgn(subsref(value, steps(1)), steps(2:end), given);
  end
  if strcmp(steps(1).type, '{}') && ~iscell(value)
    error('jobmanager:invalid', '''{'' undefined for a %s array of %s', kind, ...
          underlyingType(value));
  elseif strcmp(steps(1).type, '{}')
    given = {given};
  end
  if isequal(size(given), [0, 0]) && any(strcmp(class(given), {'double', 'char'}))
    value = jm__array_call(kind, 'jm__codist_whole', 'jm__deletion', value, steps(1).subs{:});
  else
    value = jm__array_call(kind, 'jm__codist_assign', value, given, steps(1).subs{:});
  end
end
