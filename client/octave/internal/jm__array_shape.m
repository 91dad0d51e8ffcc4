function varargout = jm__array_shape(name, value, varargin)
  % What follows from the size of a distributed or codistributed array, or of a Composite.
  [~, sizes] = jm__array_sample(value);
  is_matrix = numel(sizes) == 2;
  switch name
    case 'size'
      varargout = size_given(sizes, max(nargout, 1), [varargin{:}], nargin > 2);
      return;
    case 'end'
      answer = jm__size_folded(sizes, varargin{2})(varargin{1});
    case 'numel'
      answer = jm__index_count(sizes, varargin);
    case 'size_equal'
      answer = all(cellfun(@(other) isequal(size(other), sizes), varargin));
    otherwise
      answer = struct('ndims', numel(sizes), 'length', max(sizes) * all(sizes), 'rows', ...
                      sizes(1), ...
                      'columns', sizes(2), 'isempty', ~all(sizes), 'isscalar', all(sizes == 1), ...
                      'ismatrix', is_matrix, 'isvector', is_matrix && any(sizes == 1), ...
                      'isrow', is_matrix && sizes(1) == 1, 'iscolumn', ...
                      is_matrix && sizes(2) == 1, ...
                      'issquare', is_matrix && sizes(1) == sizes(2)).(name);
  end
  varargout = {answer};
end

function outputs = size_given(sizes, count, dims, has_dims)
  if has_dims
    sizes = [sizes, 1](min(dims, end));
  elseif count > 1
    sizes = jm__size_folded(sizes, count);
  end
  outputs = ifelse(count > 1, num2cell(sizes), {sizes});
end
