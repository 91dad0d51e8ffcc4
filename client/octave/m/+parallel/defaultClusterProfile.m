function name = defaultClusterProfile(chosen)
  % The profile that parcluster() uses. Given a name, it uses that one for the rest of the session.
  % "jm profiles" changes it for good.
  name = jm__record(jm__cluster_open('')).profile;
  if nargin > 0
    jm__session('default_profile', jm__record(jm__cluster_configured(chosen)).profile);
  end
end
