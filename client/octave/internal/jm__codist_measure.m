function result = jm__codist_measure(name, value, varargin)
  % nnz, norm, dot, trace or isequal, as other operations on the labs where that can be.
  result = [];
  if (isfloat(value) || islogical(value)) && numel(value) > 1
    result = feval(['shared_' name], value, varargin{:});
  end
  if isempty(result)
    result = jm__codist_whole(name, value, varargin{:});
  end
end

function count = shared_nnz(value)
  count = jm__codist_spread(sum(exchanged(@nnz, value)));
end

% What a function gives for each lab's part.
function results = exchanged(callee, value)
  jm__codist_together(func2str(callee));
  results = [jm__lab_exchange(callee(jm__codist_fields(value).local)){:}];
end

function result = shared_norm(value, kind, varargin)
  if nargin < 2
    kind = 2;
  elseif strcmpi(kind, 'inf')
    kind = Inf;
  end
  result = [];
  is_number = isnumeric(kind) && isscalar(kind) && ~isobject(kind);
  if nargin > 2 || ~ismatrix(value) || ~isfloat(value) || ~isobject(value)
    return;
  elseif strcmp(kind, 'fro') || (isvector(value) && is_number && kind >= 1)
    power = ifelse(is_number, kind, 2);
    result = jm__codist_spread(norm(exchanged(@(part) norm(nonzeros(part), power), value), power));
  elseif is_number && any(kind == [1, Inf]) && ~any(exchanged(@(part) any(isnan(part)(:)), value))
    result = full(max(sum(abs(value), 1 + isinf(kind))));
  end
end

function result = shared_dot(left, right, varargin)
  result = [];
  if nargin > 2 || ~isfloat(left) || ~isfloat(right)
    return;
  elseif isvector(left) && isvector(right) && numel(left) == numel(right)
    result = sum(conj(left(:)) .* right(:));
  elseif size_equal(left, right)
    result = sum(conj(left) .* right);
  end
end

function result = shared_trace(value)
  result = [];
  if issquare(value)
    result = sum(jm__codist_index(value, 1:rows(value) + 1:numel(value)));
  end
end

function yes = shared_isequal(left, right, varargin)
  yes = [];
  if nargin == 2 && (isfloat(right) || islogical(right))
    yes = jm__codist_spread(size_equal(left, right) && nnz(left ~= right) == 0);
  end
end
