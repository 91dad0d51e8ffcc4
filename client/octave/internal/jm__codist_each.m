function varargout = jm__codist_each(name, operands, varargin)
  % An operation on each element of so many operands, with broadcasting.
  orders = any(strcmp(name, {'lt', 'le', 'gt', 'ge', 'max', 'min'}));
  % Complex numbers are ordered by magnitude, so a part that happens to be real would differ.
  is_real = all(cellfun(@(value) jm__codist_is_real(value, orders), varargin));
  if numel(varargin) ~= operands || nargout > 1 || (orders && ~is_real) || is_odd_sparse(varargin)
    [varargout{1:max(nargout, 1)}] = jm__codist_whole(name, varargin{:});
    return;
  end
  [parts, layout] = jm__codist_operands(name, varargin);
  keeps_real = {'plus', 'minus', 'times', 'rdivide', 'ldivide', 'uminus', 'uplus', 'max', 'min', ...
                'double', 'single', 'full', 'floor', 'ceil', 'round', 'fix', 'exp', 'sin', 'cos'};
  is_real = (is_real && any(strcmp(name, keeps_real))) ...
            || any(strcmp(name, {'abs', 'real', 'imag'}));
  varargout = {jm__codist_result(applied(name, parts, varargin), layout, is_real)};
end

% Sparse matrices have two dimensions, and Octave does not broadcast them.
function yes = is_odd_sparse(operands)
  yes = any(cellfun(@issparse, operands)) ...
        && ~(all(cellfun(@ismatrix, operands)) ...
             && size_equal(operands{~cellfun(@isscalar, operands)}));
end

% Sparse matrices have other rules for a scalar, which a part of one element would be taken for.
function local = applied(name, parts, operands)
  is_cut = cellfun('numel', parts) == 1;
  if any(cellfun(@issparse, parts)) && any(is_cut)
    is_cut &= ~cellfun(@isscalar, operands);
    parts(is_cut) = cellfun(@(part) [part, part], parts(is_cut), 'UniformOutput', false);
    local = feval(name, parts{:});
    local = local(:, 1:end - any(is_cut));
  else
    local = feval(name, parts{:});
  end
end
