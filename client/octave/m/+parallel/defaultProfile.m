function name = defaultProfile(varargin)
  % The same as parallel.defaultClusterProfile.
  name = parallel.defaultClusterProfile(varargin{:});
end
