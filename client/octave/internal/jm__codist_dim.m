function dim = jm__codist_dim(value, given)
  % The dimension that an operation on a codistributed array runs along, where `given` is a cell of
  % it or of nothing. [] for any other call, and for an empty array, which has rules of its own.
  [~, sizes] = jm__array_sample(value);
  dim = [];
  if ~strcmp(class(value), 'codistributed') || ~all(sizes)
    return;
  elseif isempty(given)
    dim = [find(sizes ~= 1, 1), 1](1);
  elseif isscalar(given) && isnumeric(given{1}) && ~isobject(given{1}) && isscalar(given{1}) ...
         && any(given{1} == 1:numel(sizes))
    dim = double(given{1});
  end
end
