function [names, default] = clusterProfiles()
  % The names that parcluster takes, and the one that it uses by default.
  names = cellfun(@(each) each.name, jm__report('profiles'), 'UniformOutput', false);
  names = unique([names(:)', {'Processes'}, jm__session('aliases')(1, :)], 'stable');
  default = parallel.defaultClusterProfile();
end
