function varargout = jm__codist_scan(name, position, value, varargin)
  % An operation that needs whole columns, or whole rows, such as sort or cumsum. Its dimension is
  % the argument at that position, and those between must be plain.
  before = varargin(1:min(end, position - 2));
  dim = jm__codist_dim(value, varargin(position - 1:end));
  varargout = cell(1, max(nargout, 1));
  if isempty(dim) || isvector(value) || size(value, dim) == 1 || ~isnumeric(value) ...
     || issparse(value) || ~all(cellfun(@(each) isempty(each) || isequal(each, 0), before)) ...
     || (~any(strcmp(name, {'fft', 'ifft', 'cumsum'})) && ~jm__codist_is_real(value, true))
    [varargout{:}] = jm__codist_whole(name, value, varargin{:});
    return;
  end
  cut = struct(value).layout.dim;
  if cut == dim || cut == 0
    cut = find((1:ndims(value)) ~= dim, 1, 'last');
  end
  before(end + 1:position - 2) = {[]};
  [varargout{:}] = jm__codist_fibres(name, jm__codist_along(value, cut), dim, [before, {dim}]);
end
