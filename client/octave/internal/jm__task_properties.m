function [listed, exact] = jm__task_properties()
  listed = [{
    'ID', @ids, []
    'State', @states, []
    'Function', @callees, @(slot, numbers, value) item_set(slot, numbers, 'callee', 'function', ...
                                                           'Function', value)
    'InputArguments', @(slot, numbers) {jm__tasks_items(slot, numbers, true).arguments}, ...
                           @(slot, numbers, value) item_set(slot, numbers, 'arguments', 'cell', ...
                                                            'InputArguments', value)
    'OutputArguments', @(slot, numbers) jm__tasks_read(slot, numbers, 'results'), []
    'CommandWindowOutput', @captured, []
    'Diary', @(slot, numbers) jm__tasks_read(slot, numbers, 'printed'), []
    'Error', @errors, []
    'ErrorMessage', @(slot, numbers) error_texts(slot, numbers, 'message'), []
    'ErrorIdentifier', @(slot, numbers) error_texts(slot, numbers, 'identifier'), []
    {'CreateTime', 'CreateDateTime'}, ...
        @(slot, numbers) times(created(slot, numbers)), []
    {'StartTime', 'StartDateTime'}, ...
        @(slot, numbers) times({status(slot, numbers).started}), []
    {'FinishTime', 'FinishDateTime'}, ...
        @(slot, numbers) times({status(slot, numbers).ended}), []
    {'AttemptedNumberOfRetries', 'NumFailures'}, ...
        @(slot, numbers) num2cell(max([status(slot, numbers).attempts] - 1, 0)), []
    'Worker', @workers, []
    'Parent', @(slot, numbers) repmat({jm__objects('job', slot)}, size(numbers)), []
  }
    item({'NumberOfOutputArguments', 'NumOutputArguments'}, 'outputs', 'count', '', 0)
    item({'CaptureCommandWindowOutput', 'CaptureDiary'}, 'captures', 'switch', '', 0)
    item({'MaximumNumberOfRetries', 'MaximumRetries'}, 'retries', 'count', 'retries', 0)
    item('Timeout', 'timeout', 'seconds', 'timeout', Inf)
    own('Name', 'text')
    own('Configuration', 'text')
    own('UserData', 'any')
    own('RunningFcn', 'callback')
    own('FinishedFcn', 'callback')
  ];
  exact = cell(0, 3);
end

% A number in the task's item. Where it was not set, the job's option holds, or else the default.
function row = item(names, field, rule, option, default)
  name = cellstr(names){1};
  row = {names, @(slot, numbers) item_get(slot, numbers, field, option, default), ...
         @(slot, numbers, value) item_set(slot, numbers, field, rule, name, value)};
end

function values = item_get(slot, numbers, field, option, default)
  values = {jm__tasks_items(slot, numbers, false).(field)};
  unset = isnan([values{:}]);
  if any(unset)
    options = jm__job_loaded(slot).options;
    values(unset) = [options(2, strcmp(options(1, :), option)), {default}](1);
    numeric = ~isnan(str2double(values));
    values(numeric) = num2cell(str2double(values(numeric)));
  end
end

function item_set(slot, numbers, field, rule, name, value)
  job = jm__job_pending(slot, ['set ' name]);
  value = jm__checked(rule, name, value);
  if strcmp(field, 'retries')
    __jm__('option_check', 'retries', sprintf('%d', value));
  end
  __jm__('draft_set', job.draft, numbers, field, value);
end

function row = own(name, rule)
  row = {name, @(slot, numbers) own_get(slot, numbers, name, rule), ...
         @(slot, numbers, value) own_set(slot, numbers, name, rule, value)};
end

function values = own_get(slot, numbers, name, rule)
  values = jm__task_own(slot, numbers, name);
  if strcmp(rule, 'text')
    values(cellfun('isempty', values)) = {''};
  end
end

function own_set(slot, numbers, name, rule, value)
  jm__task_own(slot, numbers, name, jm__checked(rule, name, value));
  if strcmp(rule, 'callback')
    jm__record(slot, 'has_task_callbacks', true);
    jm__callbacks_watch(slot);
  end
end

% Programs take it for the number of the pool's worker.
function found = ids(slot, numbers)
  found = num2cell(numbers);
  if slot == jm__session('current_job') && ~isempty(jm__session('served_pool'))
    found(numbers == __jm__('current_task')) = {jm__worker_index()};
  end
end

function found = errors(slot, numbers)
  found = jm__tasks_errors(slot, numbers);
  failed = ~cellfun('isempty', found);
  found(failed) = cellfun(@jm__error_shown, found(failed), 'UniformOutput', false);
  found(~failed) = {struct('message', {}, 'identifier', {}, 'stack', {}, 'getReport', {})};
end

function found = states(slot, numbers)
  found = jm__tasks_states(slot, numbers);
  jm__callbacks_run();
end

function found = status(slot, numbers)
  found = [jm__tasks_read(slot, numbers, 'status'){:}];
end

function texts = times(moments)
  texts = cellfun(@jm__time_text, moments, 'UniformOutput', false);
end

function found = callees(slot, numbers)
  found = {jm__tasks_items(slot, numbers, true).callee};
  job = jm__job_loaded(slot);
  if job.draft
    [~, job.callee] = __jm__('draft_summary', job.draft);
  end
  found(cellfun('isempty', found)) = {job.callee};
  found = cellfun(@(bytes) __jm__('decode', bytes), found, 'UniformOutput', false);
end

function texts = captured(slot, numbers)
  texts = repmat({''}, size(numbers));
  wanted = [jm__tasks_items(slot, numbers, false).captures];
  if any(wanted)
    texts(wanted) = jm__tasks_read(slot, numbers(wanted), 'printed');
  end
end

function texts = error_texts(slot, numbers, field)
  errors = jm__tasks_errors(slot, numbers);
  failed = ~cellfun('isempty', errors);
  texts = repmat({''}, size(numbers));
  texts(failed) = cellfun(@(each) each.(field), errors(failed), 'UniformOutput', false);
end

function found = workers(slot, numbers)
  [names, ~, at] = unique({status(slot, numbers).worker});
  found = cell(size(names));
  for i = find(~cellfun('isempty', names))
    found{i} = jm__objects('worker', jm__worker_slot(jm__record(slot).cluster, names{i}));
  end
  found = found(at);
end

function moments = created(slot, numbers)
  moments = {jm__tasks_items(slot, numbers, false).created};
  moments([moments{:}] == 0) = {jm__job_loaded(slot).created};
end
