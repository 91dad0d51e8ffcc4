function states = jm__tasks_states(slot, numbers)
  % As MDCE names them.
  job = jm__record(slot);
  states = repmat({'destroyed'}, numel(numbers), 1);
  if ~job.destroyed
    status = [jm__tasks_read(slot, numbers, 'status'){:}];
    states(:) = {'finished'};
    states(strcmp({status.state}, 'waiting')) = {'pending'};
    states(strcmp({status.state}, 'running')) = {'running'};
    states(ismember(numbers, job.destroyed_tasks)) = {'destroyed'};
  end
end
