function write_file(path, varargin)
  [~, ~] = mkdir(fileparts(make_absolute_filename(path)));
  stream = fopen(path, 'w');
  fprintf(stream, '%s\n', varargin{:});
  fclose(stream);
end
