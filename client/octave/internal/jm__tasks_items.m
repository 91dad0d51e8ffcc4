function items = jm__tasks_items(slot, numbers, with_arguments)
  % What tasks were created with.
  job = jm__job_flushed(slot);
  if ~job.submitted
    items = __jm__('draft_items', job.draft, numbers, with_arguments);
  elseif job.cluster
    [rising, ~, at] = unique(numbers);
    items = __jm__('items', job.connection, job.id, rising, with_arguments)(at);
  elseif isequal(numbers, __jm__('current_task'))
    items = __jm__('current_item', with_arguments);
  else
    error('jobmanager:invalid', 'on a worker, only the current task has that property');
  end
end
