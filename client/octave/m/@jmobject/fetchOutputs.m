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
  [slots, numbers, kind] = jm__slots_of(objects, {'job', 'future'}, 'fetchOutputs');
  if strcmp(kind, 'job')
    varargout = {job_fetch(jm__slots_of(objects, 'job', 'fetchOutputs', 1))};
    return;
  end
  waitForState(objects);
  [failures, results] = futures_take(slots, numbers);
  varargout = jm__outputs_stacked(failures, results, nargout, varargin);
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
