function task = getCurrentTask()
  % task = getCurrentTask()
  %
  % In a task, that task, with its ID and InputArguments. Elsewhere, [].
  %
  % See also: getCurrentJob, getCurrentWorker
  task = [];
  if __jm__('current_task')
    task = jm__objects('task', jm__session('current_job'), __jm__('current_task'));
  end
end
