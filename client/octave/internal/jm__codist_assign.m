function result = jm__codist_assign(value, given, varargin)
  % value(varargin{:}) = given. Each lab sets the elements that it has, and asks no other lab unless
  % a subscript or `given` is codistributed. An array that changes size or type is gathered.
  array = jm__codist_fields(value);
  if isscalar(varargin) && isobject(varargin{1}) && islogical(varargin{1}) && isscalar(given) ...
     && keeps_type(value, given) && size_equal(value, varargin{1})
    array.local(jm__codist_part(varargin{1}, array.layout)) = jm__codist_gather(given, 0);
    result = jm__codist_made(array.local, array.layout, false);
    return;
  end
  subscripts = cellfun(@(each) jm__codist_gather(each, 0), varargin, 'UniformOutput', false);
  [indices, fits] = jm__subscripts_plain(subscripts, array.layout.size);
  counts = cellfun('numel', indices);
  if ~fits || isempty(given) || isempty(value) || ~conforms(counts, size(given)) ...
     || ~keeps_type(value, given)
    result = jm__codist_whole('subsasgn', value, substruct('()', subscripts), given);
    return;
  end
  [in_local, in_given] = jm__codist_owned(array.layout, indices);
  if isscalar(given)
    part = jm__codist_gather(given, 0);
  elseif isobject(given) && numel(indices) >= max(numel(array.layout.size), array.layout.dim)
    part = part_fetched(given, array.layout, indices);
  else
    part = reshape(jm__codist_gather(given, 0), [counts, 1])(in_given{:});
  end
  if ~any(cellfun('isempty', in_local))
    array.local(in_local{:}) = part;
  end
  result = jm__codist_made(array.local, array.layout, false);
end

function yes = keeps_type(value, given)
  [value, is_real, given] = deal(jm__array_sample(value), jm__codist_is_real(given, false), ...
                                 jm__array_sample(given));
  yes = issparse(given) <= issparse(value) ...
        && (strcmp(class(value), class(given)) || (isnumeric(value) && islogical(given)) ...
            || (isa(given, 'double') && (isfloat(value) || (isinteger(value) && is_real))));
end

function yes = conforms(counts, sizes)
  yes = all(sizes == 1) || (isscalar(counts) && counts == prod(sizes)) ...
        || isequal(counts(counts ~= 1), sizes(sizes ~= 1));
end

function part = part_fetched(given, layout, indices)
  counts = cellfun('numel', indices);
  if ~isequal(jm__size_folded(size(given), numel(counts)), counts) || ndims(given) > numel(counts)
    given = jm__codist_reshape(given, counts);
  end
  [~, wanted] = cellfun(@(owned) jm__indices_shared(owned, indices), jm__layout_every(layout), ...
                        'UniformOutput', false);
  part = jm__codist_fetch(jm__codist_fields(given), wanted);
end
