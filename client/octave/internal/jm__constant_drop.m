function jm__constant_drop(id)
  % Frees a Constant's value in this Octave, after its cleanup function.
  entry = jm__shared(id);
  jm__shared(id, []);
  if isfield(entry, 'value') && ~isempty(entry.cleanup)
    entry.cleanup(entry.value);
  end
end
