function varargout = jm__array_gathered(name, varargin)
  % A call on the gathered arrays, for what gives text or a picture.
  is_spread = cellfun('isclass', varargin, 'distributed') ...
              | cellfun('isclass', varargin, 'codistributed');
  if ~all(cellfun(@numel, varargin(is_spread)) <= 1)
    jm__gather_notice(name);
  end
  varargin(is_spread) = cellfun(@gather, varargin(is_spread), 'UniformOutput', false);
  [varargout{1:nargout}] = feval(name, varargin{:});
end
