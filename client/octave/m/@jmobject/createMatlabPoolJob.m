function job = createMatlabPoolJob(cluster, varargin)
  % The old name of createCommunicatingJob with the Type 'pool'.
  job = createCommunicatingJob(cluster, varargin{:});
end
