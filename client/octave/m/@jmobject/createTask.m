function tasks = createTask(job, callee, count, inputs, varargin)
  % task = createTask(job, F, N, {a, b, ...})
  % tasks = createTask(job, F, N, {{a1, b1}, {a2, b2}, ...})
  % ... = createTask(..., 'Property', value, ...)
  %
  % Adds a task that calls F, a handle or a name, for N outputs. When every element of the last cell
  % is a cell, it adds a task for each. The function files that F needs go with the job.
  %
  % Properties: Timeout, MaximumNumberOfRetries, CaptureCommandWindowOutput, FinishedFcn, UserData.
  % Once it has run: OutputArguments, Error, ErrorMessage, ErrorIdentifier, CommandWindowOutput,
  % Worker, StartTime, FinishTime.
  %
  % See also: createJob, submit, getAllOutputArguments
  if nargin < 3 || ~isobject(job) || ~isscalar(job) || ~strcmp(job.kind, 'job')
    error('jobmanager:invalid', 'createTask takes one job, a function and its number of outputs');
  elseif nargin < 4
    inputs = {};
  elseif ischar(inputs) && mod(nargin, 2)
    [varargin, inputs] = deal([{inputs}, varargin], {});
  elseif ~iscell(inputs)
    jm__checked('cell', 'A task''s arguments', inputs);
  end
  if isempty(inputs) || ~all(cellfun('isclass', inputs(:), 'cell'))
    inputs = {inputs};
  end
  pending = jm__job_pending(job.slot, 'add a task');
  before = __jm__('draft_summary', pending.draft);
  try
    last = tasks_add(pending.draft, callee, count, inputs);
    if last > 1 && ~strcmp(pending.type, 'independent')
      error('jobmanager:invalid', 'a communicating job has one task, which every lab runs');
    end
    if nargout || ~isempty(varargin)
      tasks = jmobject('task', job.slot, (before + 1:last)');
    end
    if ~isempty(varargin)
      set(tasks, varargin{:});
    end
  catch failure
    __jm__('draft_keep', pending.draft, before);
    jm__task_own(job.slot, before);
    rethrow(failure);
  end
end

function last = tasks_add(draft, callee, count, inputs)
  if ~iscell(callee) && numel(count) <= 1
    [~, last] = __jm__('draft_add', draft, jm__checked('function', 'A task''s function', ...
                                                       callee), ...
                       jm__checked('count', 'The number of outputs', count), inputs, true);
    return;
  end
  if ~iscell(callee)
    callee = {callee};
  end
  sizes = [numel(callee), numel(count), numel(inputs)];
  if any(sizes ~= 1 & sizes ~= max(sizes))
    error('jobmanager:invalid', ...
          'createTask was given %d functions, %d output counts and %d argument lists', sizes);
  end
  for i = 1:max(sizes)
    last = tasks_add(draft, callee{min(i, end)}, count(min(i, end)), inputs(min(i, end)));
  end
end
