function folder = getFileDependencyDir()
  % folder = getFileDependencyDir()
  %
  % In a task, the folder that holds the job's FileDependencies. Relative paths stay as they are,
  % and an absolute one outside the client's current folder becomes its last name. Elsewhere, [].
  folder = [];
  if jm__session('current_job')
    folder = jm__record(jm__session('current_job')).folder;
  end
end
