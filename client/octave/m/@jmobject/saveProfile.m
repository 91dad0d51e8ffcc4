function saveProfile(cluster)
  % What is set on a cluster holds for this session, with or without this call.
  jm__slots_of(cluster, 'cluster', 'saveProfile', 1);
end
