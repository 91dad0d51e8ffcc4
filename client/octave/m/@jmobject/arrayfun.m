function varargout = arrayfun(callee, varargin)
  % Octave's own cannot index an array of objects.
  arrays = find([cellfun(@ischar, varargin), true], 1) - 1;
  varargin(1:arrays) = cellfun(@num2cell, varargin(1:arrays), 'UniformOutput', false);
  [varargout{1:nargout}] = cellfun(callee, varargin{:});
end
