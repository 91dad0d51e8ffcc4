function value = loadobj(value)
  % Octave's save calls saveobj, but then writes the fields as they were.
  value.remote = jm__remote_detached(value.remote);
end
