function worker = getCurrentWorker()
  % worker = getCurrentWorker()
  %
  % In a task, the worker that runs it, with its Name and HostName. Elsewhere, [].
  %
  % See also: getCurrentJob, getCurrentTask
  worker = [];
  if jm__session('current_job')
    worker = jm__objects('worker', jm__worker_slot(0, getenv('JM_WORKER')));
  end
end
