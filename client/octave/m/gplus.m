function total = gplus(value, varargin)
  % total = gplus(value)
  % total = gplus(value, target)
  %
  % The sum of all labs' values.
  %
  % See also: gop, gcat
  total = gop(@plus, value, varargin{:});
end
