function result = jm__codist_special(name, value, varargin)
  % Operations whose other arguments are no operands.
  if any(cellfun(@isobject, varargin)) || isempty(value)
    result = jm__codist_whole(name, value, varargin{:});
  elseif strcmp(name, 'cast')
    array = jm__codist_fields(value);
    result = jm__codist_result(cast(array.local, varargin{:}), array.layout, array.is_real);
  else
    result = reshaped(value, varargin);
  end
end

% Whatever is unusual, or wrong, is left to Octave's own.
function result = reshaped(value, given)
  is_open = cellfun('isempty', given);
  sizes = given;
  sizes(is_open) = numel(value) / prod([given{~is_open}]);
  sizes = double([sizes{:}]);
  if nnz(is_open) > 1 || numel(sizes) < 2 || ~any(numel(given) == [1, numel(sizes)]) ...
     || any(sizes < 1 | sizes ~= fix(sizes)) || prod(sizes) ~= numel(value) || isscalar(value) ...
     || (issparse(value) && numel(sizes) > 2)
    result = jm__codist_whole('reshape', value, given{:});
  else
    result = jm__codist_reshape(value, sizes);
  end
end
