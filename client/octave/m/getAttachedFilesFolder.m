function folder = getAttachedFilesFolder(name)
  % folder = getAttachedFilesFolder()
  % path = getAttachedFilesFolder(name)
  %
  % The same as getFileDependencyDir; or where the attached file or folder of that name is here.
  folder = getFileDependencyDir();
  if nargin > 0 && ~isempty(folder)
    [~, stem, extension] = fileparts(regexprep(name, '/+$', ''));
    places = [{fullfile(folder, name), fullfile(folder, [stem extension]), name}, ...
              {file_in_loadpath([stem extension])}];
    places = places(~cellfun('isempty', places));
    folder = [places(isfile(places) | isfolder(places)), {''}]{1};
  end
end
