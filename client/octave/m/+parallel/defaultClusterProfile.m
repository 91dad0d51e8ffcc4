function name = defaultClusterProfile()
  % The profile that parcluster() uses. "jm profiles" changes it.
  name = jm__record(jm__cluster_open('')).profile;
end
