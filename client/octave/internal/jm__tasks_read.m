function values = jm__tasks_read(slot, numbers, aspect)
  % A cell with each task's 'status', 'results', 'failure' or 'printed'; or once the job is on
  % the manager, 'ended' or 'outcome'. 'files' is its
  % status too, once the files that it wrote have come home.
  job = jm__job_flushed(slot);
  if job.submitted && job.cluster
    [rising, at] = deal(numbers, ':');
    if any(diff(numbers) <= 0)
      [rising, ~, at] = unique(numbers);
    end
    values = __jm__('tasks', job.connection, job.id, rising, aspect)(at);
    return;
  end
  status = struct('state', 'waiting', 'started', 0, 'ended', 0, 'attempts', 0, 'worker', '');
  if ~job.cluster
    [~, status.attempts] = __jm__('current_task');
    status.state = 'running';
    status.worker = getenv('JM_WORKER');
  end
  so_far = struct('status', status, 'results', {cell(1, 0)}, 'failure', [], 'printed', '');
  values = repmat({so_far.(aspect)}, numel(numbers), 1);
  so_far.status.state = 'cancelled';
  so_far.failure = {'cancelled', 'was cancelled', ''};
  values(ismember(numbers, job.cancelled_tasks)) = {so_far.(aspect)};
end
