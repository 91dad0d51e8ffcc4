function name = defaultParallelConfig()
  % name = defaultParallelConfig()
  %
  % The name of the default profile, for findResource('scheduler', 'Configuration', name).
  name = parallel.defaultClusterProfile();
end
