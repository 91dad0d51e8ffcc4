function joined = gcat(value, dimension, varargin)
  % joined = gcat(value)
  % joined = gcat(value, dimension)
  % joined = gcat(value, dimension, target)
  %
  % All labs' values joined in order, side by side unless another dimension is given.
  %
  % See also: gop, gplus
  if nargin < 2
    dimension = 2;
  end
  joined = gop(@(left, right) cat(dimension, left, right), value, varargin{:});
end
