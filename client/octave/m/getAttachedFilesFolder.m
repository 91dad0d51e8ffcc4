function folder = getAttachedFilesFolder()
  % folder = getAttachedFilesFolder()
  %
  % The same as getFileDependencyDir.
  folder = getFileDependencyDir();
end
