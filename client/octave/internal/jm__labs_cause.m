function cause = jm__labs_cause(job, tasks)
  % Why the labs' job has ended. The others are cancelled when one lab fails.
  if strcmp(jm__job_state(job), 'destroyed')
    cause = 'their job was destroyed';
    return;
  end
  errors = jm__tasks_errors(job, tasks);
  effects = {'jobmanager:cancelled', 'jobmanager:skipped'};
  is_cause = @(each) ~isempty(each) && ~any(strcmp(each.identifier, effects));
  lab = find(cellfun(is_cause, errors), 1);
  cause = 'their job was cancelled';
  if ~isempty(lab)
    cause = sprintf('lab %d: %s', lab, errors{lab}.message);
  end
end
