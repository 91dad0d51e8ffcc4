function varargout = jm__codist_reduce(name, value, varargin)
  % sum, prod, sumsq, mean, any, all, max or min. Each lab reduces its part, and if that dimension
  % is the one that is cut, the labs reduce their results.
  is_extreme = any(strcmp(name, {'max', 'min'}));
  varargout = cell(1, max(nargout, 1));
  if is_extreme && isscalar(varargin)
    [varargout{:}] = jm__codist_each(name, 2, value, varargin{:});
    return;
  end
  rest = varargin(1 + (is_extreme && nargin > 2 && isempty(varargin{1})):end);
  if isscalar(rest) && strcmp(rest{1}, 'all')
    [value, rest, varargin] = deal(value(:), {}, {});
  end
  dim = jm__codist_dim(value, rest);
  sample = jm__array_sample(value);
  is_shared = isfloat(sample) || islogical(sample) || (is_extreme && isinteger(sample));
  if isempty(dim) || ~is_shared || (is_extreme && ~jm__codist_is_real(value, true))
    [varargout{:}] = jm__codist_whole(name, value, varargin{:});
  elseif strcmp(name, 'mean')
    varargout = {sum(value, dim) / size(value, dim)};
  else
    [varargout{:}] = reduced(name, jm__codist_along(value, max(struct(value).layout.dim, 1)), ...
                             dim, ...
                             [cell(1, is_extreme), {dim}]);
  end
end

function varargout = reduced(name, array, dim, options)
  varargout = cell(1, nargout);
  if dim ~= array.layout.dim
    [varargout{:}] = jm__codist_fibres(name, array, dim, options);
    return;
  end
  if ~isempty(array.local)
    [varargout{:}] = feval(name, array.local, options{:});
  end
  if nargout > 1
    varargout{2} += sum(array.layout.partition(1:labindex() - 1));
  end
  jm__codist_together(name);
  partials = jm__lab_gather(varargout, 1);
  if labindex() == 1
    varargout = combined(name, vertcat(partials{array.layout.partition > 0}), dim, options);
  end
  varargout = cellfun(@jm__codist_spread, labBroadcast(1, varargout), 'UniformOutput', false);
end

function outputs = combined(name, partials, dim, options)
  outputs = cell(1, columns(partials));
  [outputs{:}] = feval(strrep(name, 'sumsq', 'sum'), cat(dim, partials{:, 1}), options{:});
  if numel(outputs) > 1
    winners = outputs{2};
    for i = 1:rows(partials)
      outputs{2}(winners == i) = partials{i, 2}(winners == i);
    end
  end
end
