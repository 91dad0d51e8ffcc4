function diary(job, file)
  % diary(job) shows what a batch job printed, and diary(job, file) appends it to a file.
  jm__slots_of(job, 'job', 'diary', 1);
  text = ['', get(get(job, 'Tasks'), {'Diary'}){:}];
  if nargin < 2
    fputs(stdout, text);
    return;
  end
  [stream, why] = fopen(file, 'a');
  if stream < 0
    error('jobmanager:failed', 'cannot write %s: %s', file, why);
  end
  fwrite(stream, text);
  fclose(stream);
end
