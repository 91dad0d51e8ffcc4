function yes = jm__job_reuses(job)
  values = job.options(2, strcmp(job.options(1, :), 'reuse'));
  yes = any(ismember(lower(values), {'1', 'true', 'yes', 'on'}));
end
