function varargout = jm__codist_map(name, callee, varargin)
  % arrayfun, cellfun or bsxfun: each lab calls the function on its own elements.
  options = varargin(find(cellfun('ischar', varargin), 1):end);
  operands = varargin(1:end - numel(options));
  varargout = cell(1, max(nargout, 1));
  if ~all(strncmpi(options(1:2:end), 'UniformOutput', 2)) || any(cellfun(@isempty, operands)) ...
     || (~strcmp(name, 'bsxfun') && ~size_equal(operands{:})) || ischar(callee) ...
     || ~all(cellfun(@(operand) jm__codist_is_real(operand, true), operands))
    [varargout{:}] = jm__codist_whole(name, callee, varargin{:});
    return;
  end
  [parts, layout] = jm__codist_operands(name, operands);
  [varargout{:}] = feval(name, callee, parts{:}, options{:});
  varargout = cellfun(@(local) jm__codist_result(jm__codist_matched(local), layout, false), ...
                      varargout, 'UniformOutput', false);
end
