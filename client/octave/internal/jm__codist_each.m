function varargout = jm__codist_each(name, operands, varargin)
  % An operation on each element of so many operands, with broadcasting.
  orders = any(strcmp(name, {'lt', 'le', 'gt', 'ge', 'max', 'min'}));
  % Complex numbers are ordered by magnitude, so a part that happens to be real would differ.
  is_real = all(cellfun(@(value) jm__codist_is_real(value, orders), varargin));
  if numel(varargin) ~= operands || nargout > 1 || (orders && ~is_real)
    [varargout{1:max(nargout, 1)}] = jm__codist_whole(name, varargin{:});
    return;
  end
  [parts, layout] = jm__codist_operands(name, varargin);
  keeps_real = {'plus', 'minus', 'times', 'rdivide', 'ldivide', 'uminus', 'uplus', 'max', 'min', ...
                'double', 'single', 'full', 'floor', 'ceil', 'round', 'fix', 'exp', 'sin', 'cos'};
  is_real = (is_real && any(strcmp(name, keeps_real))) || any(strcmp(name, {'abs', 'real', 'imag'}));
  varargout = {jm__codist_result(feval(name, parts{:}), layout, is_real)};
end
