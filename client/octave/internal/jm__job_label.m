function label = jm__job_label(job)
  % The job's Name, changed where the manager could not take it.
  label = job.values.Name;
  label(double(label) < 32 | label == 127) = ' '; % two chars would compare as signed
  if numel(label) > 60 % cut between two characters
    label = label(unicode_idx(label) < unicode_idx(label)(61));
  end
  if all(isdigit(label)) || strcmp(label, 'last')
    label = strtrim(['octave ' label]);
  end
end
