function updateAttachedFiles(pool)
  % Sends a pool's attached files again, as they are now, with its later work.
  jm__slots_of(pool, 'pool', 'updateAttachedFiles', 1);
  set(pool, 'AttachedFiles', get(pool, 'AttachedFiles'));
end
