function jm__tasks_cancel(slot, numbers)
  job = jm__job_flushed(slot);
  numbers = unique(numbers(:))';
  if ~job.submitted
    jm__record(slot, 'cancelled_tasks', union(job.cancelled_tasks, numbers));
  elseif ~isempty(numbers)
    gaps = diff(numbers) > 1;
    for run = [numbers([true, gaps]); numbers([gaps, true])]
      __jm__('cancel_tasks', job.connection, job.id, run(1), run(2));
    end
  end
end
