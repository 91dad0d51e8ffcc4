function addAttachedFiles(pool, files)
  % Sends these files with a pool's later work.
  jm__slots_of(pool, 'pool', 'addAttachedFiles', 1);
  files = jm__checked('texts', 'The files', files)(:)';
  listed = jm__dependencies_resolve(struct('FileDependencies', {files}, 'PathDependencies', {{}}));
  set(pool, 'AttachedFiles', unique([get(pool, 'AttachedFiles')(:)', listed.files], 'stable'));
end
