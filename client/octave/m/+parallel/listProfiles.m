function [names, default] = listProfiles()
  % The same as parallel.clusterProfiles.
  [names, default] = parallel.clusterProfiles();
end
