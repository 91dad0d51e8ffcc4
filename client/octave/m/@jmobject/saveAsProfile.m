function saveAsProfile(cluster, name)
  % Makes the name stand for this cluster, for this session.
  slot = jm__slots_of(cluster, 'cluster', 'saveAsProfile', 1);
  jm__session('aliases', [{jm__checked('text', 'A profile''s name', name); slot}, ...
                          jm__session('aliases')]);
end
