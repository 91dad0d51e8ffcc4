function job = getCurrentJob()
  % job = getCurrentJob()
  %
  % In a task, the job that it belongs to, with its ID, Name and JobData. Elsewhere, [].
  %
  % See also: getCurrentTask, getCurrentWorker
  job = [];
  if jm__session('current_job')
    job = jm__objects('job', jm__session('current_job'));
  end
end
