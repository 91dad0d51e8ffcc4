function cluster = Local(varargin)
  % The personal cluster, with these properties set. See "help parcluster".
  cluster = parcluster('local', varargin{:});
end
