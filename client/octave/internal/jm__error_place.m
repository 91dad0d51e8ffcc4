function text = jm__error_place(failure)
  % " (FILE, line N)" for the innermost call that is not in Octave's files or this package's,
  % or else for the innermost of all.
  text = '';
  stack = failure.stack(~cellfun('isempty', {failure.stack.file}));
  own = ~startsWith({stack.file}, {[OCTAVE_HOME() '/share/octave/'], [jm__home() '/']});
  frame = stack([find(own(:)); find(~own(:))]);
  if ~isempty(frame)
    text = sprintf(' (%s, line %d)', frame(1).file, frame(1).line);
  end
end
