function path = jm__code_location(path, from, to)
  % On a worker, maps between a function file's 'origin' on the client and its 'file' here.
  code = jm__session('code');
  at = find(strcmp(path, {code.(from)}), 1);
  if ~isempty(at)
    path = code(at).(to);
  end
end
