function varargout = jm__array_subsref(~, value, steps)
  % Indexing of a distributed or codistributed array. Octave's old classes have no static methods,
  % so distributed.rand(3) arrives here too, on the empty array that distributed() gives.
  if strcmp(steps(1).type, '.') && isempty(value) && isnumeric(value)
    has_inputs = numel(steps) > 1 && strcmp(steps(2).type, '()');
    [inputs, rest] = deal([{}, steps(2:1 + has_inputs).subs], steps(2 + has_inputs:end));
    varargout = {jm__array_call(class(value), 'jm__codist_new', steps(1).subs, inputs{:})};
  elseif strcmp(steps(1).type, '.')
    error('jobmanager:invalid', 'a %s array has no fields: gather it first', class(value));
  else
    varargout = {jm__array_call(class(value), 'jm__codist_index', value, steps(1).subs{:})};
    rest = steps(2:end);
  end
  if strcmp(steps(1).type, '{}') && ~iscell(value)
    error('jobmanager:invalid', '''{'' undefined for a %s array of %s', class(value), ...
          underlyingType(value));
  elseif strcmp(steps(1).type, '{}')
    varargout = gather(varargout{1});
  end
  if ~isempty(rest)
    varargout = {subsref(varargout{:}, rest)};
  end
  varargout = jm__list(varargout, nargout);
end
