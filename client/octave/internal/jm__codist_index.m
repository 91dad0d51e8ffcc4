function result = jm__codist_index(value, varargin)
  % value(varargin{:}), which all labs ask alike. In a drange loop each reads only its own elements.
  if isempty(varargin)
    result = value;
    return;
  end
  subscripts = cellfun(@(each) jm__codist_gather(each, 0), varargin, 'UniformOutput', false);
  sizes = size(value);
  is_column = isscalar(subscripts) && strcmp(subscripts{1}, ':');
  if is_column && ~jm__labs('in_drange') && prod(sizes) > 1
    result = jm__codist_reshape(value, [prod(sizes), 1]);
    return;
  end
  [indices, fits] = jm__subscripts_plain(subscripts, sizes);
  if ~fits
    error('Octave:index-out-of-bounds', 'index out of bound; the array is %s', ...
          sprintf('x%d', sizes)(2:end));
  end
  shape = cellfun('numel', indices);
  if isscalar(indices)
    shape = ifelse(is_column, [shape, 1], linear_shape(subscripts{1}, shape, sizes));
  end
  if jm__labs('in_drange')
    array = jm__codist_fields(value);
    result = reshape(array.local(jm__codist_owned(array.layout, indices){:}), shape);
  else
    agreement_check(indices);
    result = fetched(value, indices, shape);
  end
end

function shape = linear_shape(index, count, sizes)
  shape = size(index);
  if islogical(index) && isscalar(index)
    shape = [count, count];
  elseif islogical(index)
    shape = vector_shape(shape, count, ifelse(isequal(shape, [0, 0]), shape, [count, 1]));
  end
  if nnz(shape ~= 1) == 1
    shape = vector_shape(sizes, count, shape);
  end
end

% That of a vector which lies as these sizes do, if they are a vector's.
function shape = vector_shape(sizes, count, otherwise_shape)
  shape = otherwise_shape;
  if nnz(sizes ~= 1) == 1
    shape = ifelse(sizes ~= 1, count, 1);
  end
end

function agreement_check(indices)
  digests = jm__lab_exchange(hash('md5', ...
                                  typecast([cellfun('numel', indices), indices{:}], 'char')));
  if ~all(strcmp(digests, digests{1}))
    error('jobmanager:invalid', ['all labs must index a codistributed array alike: for a ' ...
                                 'lab''s own elements use getLocalPart or drange']);
  end
end

function result = fetched(value, indices, shape)
  if ~all(shape)
    result = jm__codist_spread(resize(jm__array_sample(value), shape));
    return;
  elseif numel(indices) < ndims(value)
    value = jm__codist_reshape(value, [jm__size_folded(size(value), numel(indices)), 1]);
  end
  array = jm__codist_fields(value);
  is_linear = isscalar(indices);
  indices(end + 1:2) = 1;
  if all(shape == 1)
    result = jm__codist_spread(jm__codist_fetch(array, repmat({indices}, 1, numlabs())));
    return;
  end
  layout = result_layout(array.layout, indices);
  wanted = cellfun(@(own) picked(indices, own), jm__layout_every(layout), 'UniformOutput', false);
  result = jm__codist_made(jm__codist_fetch(array, wanted), layout, array.is_real);
  if is_linear
    result = jm__codist_reshape(result, shape);
  end
end

% Nothing moves if all of the dimension that is cut is asked for.
function layout = result_layout(source, indices)
  sizes = cellfun('numel', indices);
  dim = source.dim;
  if any(dim == 1:numel(indices)) && isequal(indices{dim}, 1:sum(source.partition))
    layout = jm__layout_1d(sizes, dim, source.partition);
  else
    layout = jm__layout_1d(sizes);
  end
end

function indices = picked(indices, own)
  for dim = 1:numel(own)
    indices{dim} = indices{dim}(own{dim});
  end
end
