function slot = jm__cluster_open(profile)
  % The cluster of a profile's name or file. '' is the default, and 'local' the personal cluster.
  saved = jm__report('profiles');
  if isempty(profile)
    profile = jm__session('default_profile');
  end
  if isempty(profile)
    profile = getenv('JM_PROFILE');
  end
  if isempty(profile)
    profile = saved{cellfun(@(each) each.default, saved)}.name;
  end
  for slot = jm__session('clusters')
    if strcmp(jm__record(slot).profile, profile)
      return;
    end
  end
  [connection, personal] = __jm__('connect', profile);
  slot = jm__record(0, struct('kind', 'cluster', 'profile', profile, ...
                                     'connection', connection, 'personal', personal, ...
                                     'own', struct(), 'ids', [], 'jobs', []));
  jm__session('clusters', [jm__session('clusters'), slot]);
end
