function [outputs, failed] = jm__job_outputs(slot)
  % A row of outputs for each task, and the numbers of the tasks that have given none.
  job = jm__job_loaded(slot);
  if ~job.loaded
    error('jobmanager:invalid', 'job %d is not an Octave job of yours', job.id);
  end
  count = jm__task_count(slot);
  if job.submitted && count > 0
    [outputs, succeeded] = __jm__('outputs', job.connection, job.id, count, job.width);
  else
    [outputs, succeeded] = deal(cell(count, 0), false(count, 1));
  end
  gone = job.destroyed_tasks;
  succeeded(gone) = true;
  failed = find(~succeeded)';
  if ~isempty(gone)
    outputs(gone, :) = [];
  end
end
