function addAttachedFiles(pool, files)
  % Sends these files with a pool's later futures.
  jm__slots_of(pool, 'pool', 'addAttachedFiles', 1);
  set(pool, 'AttachedFiles', [get(pool, 'AttachedFiles')(:)', ...
                              jm__checked('texts', 'The files', files)(:)']);
end
