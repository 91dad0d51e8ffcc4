function listAutoAttachedFiles(pool)
  % Shows the function files that a pool's workers were last sent.
  code = jm__record(jm__slots_of(pool, 'pool', 'listAutoAttachedFiles', 1)).code;
  for file = code
    disp(file.origin);
  end
end
