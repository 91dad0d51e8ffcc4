function varargout = fetchOutputs(objects, varargin)
  % outputs = fetchOutputs(job)
  %
  % As getAllOutputArguments, but raises an error if the job has not finished or a task failed.
  %
  % [a, b, ...] = fetchOutputs(futures)
  % [a, b, ...] = fetchOutputs(futures, 'UniformOutput', false)
  %
  % Waits for futures, and gives each output of all of them, stacked or in a cell.
  %
  % See also: wait, parfeval, fetchNext
  [~, ~, kind] = jm__slots_of(objects, {'job', 'future'}, 'fetchOutputs');
  if strcmp(kind, 'job')
    varargout = {job_fetch(jm__slots_of(objects, 'job', 'fetchOutputs', 1))};
    return;
  end
  [stacks, others] = jm__pairs_take(jm__pairs(varargin), {'UniformOutput'}, true);
  if ~isempty(others)
    error('jobmanager:invalid', 'fetchOutputs has no option ''%s''', others{1});
  end
  waitForState(objects);
  results = futures_take(objects, nargout);
  for i = 1:min([max(nargout, 1); cellfun('numel', results)])
    varargout{i} = cellfun(@(each) each{i}, results, 'UniformOutput', false);
    if stacks
      varargout{i} = vertcat(varargout{i}{:});
    end
  end
end

function outputs = job_fetch(slot)
  id = jm__job_living(slot).id;
  state = jm__job_state(slot);
  if ~strcmp(state, 'finished')
    error('jobmanager:notFinished', 'job %d is %s: wait for it first', id, state);
  end
  [outputs, failed] = jm__job_outputs(slot);
  if ~isempty(failed)
    error('jobmanager:taskFailed', '%s', jm__tasks_failures(slot, failed, sprintf('job %d', id)));
  end
end
