function yes = logical(~)
  % Octave calls this for `if c`, which would otherwise be false whatever the values.
  error('jobmanager:invalid', 'a Composite is not true or false: take one lab''s value, as in c{1}');
end
