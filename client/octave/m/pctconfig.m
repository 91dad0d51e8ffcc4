function settings = pctconfig(varargin)
  % settings = pctconfig(...)
  %
  % Has no effect: workers never connect to a client, so it has no ports to set.
  settings = struct('portrange', [0, 0], 'hostname', gethostname());
end
