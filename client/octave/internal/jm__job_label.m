function label = jm__job_label(job)
  % The job's Name, changed where the manager could not take it.
  label = job.values.Name;
  label(label < ' ' | label == 127) = ' ';
  label = label(1:min(end, 60));
  if all(isdigit(label)) || strcmp(label, 'last')
    label = strtrim(['octave ' label]);
  end
end
