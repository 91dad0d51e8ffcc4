function jm__yield()
  % Lets Octave act on a signal that came while C code waited.
  return;
end
