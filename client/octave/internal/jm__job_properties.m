function [listed, exact] = jm__job_properties()
  own = @jm__own_property;
  listed = [{
    'Name',       @(slot, ~) {jm__job_living(slot).values.Name}, ...
        @(slot, ~, value) label_set(slot, 'Name', value)
    'ID',         @(slot, ~) {jm__record(slot).id}, []
    'State',      @(slot, ~) {state(slot)}, []
    'Type',       @(slot, ~) {jm__job_loaded(slot).type}, @type_set
    'Tag',        @(slot, ~) {jm__job_loaded(slot).values.Tag}, ...
        @(slot, ~, value) label_set(slot, 'Tag', value)
    'UserName',   @(slot, ~) {reported(slot, 'user', getenv('USER'))}, []
    {'CreateTime', 'CreateDateTime'}, ...
        @(slot, ~) {jm__time_text(jm__job_loaded(slot).created)}, []
    {'SubmitTime', 'SubmitDateTime'}, ...
        @(slot, ~) {moment(slot, 'submitted_at')}, []
    {'StartTime', 'StartDateTime'}, ...
        @(slot, ~) {moment(slot, 'started_at')}, []
    {'FinishTime', 'FinishDateTime'}, ...
        @(slot, ~) {moment(slot, 'ended_at')}, []
    'Tasks',      @(slot, ~) {jm__objects('task', slot, jm__task_numbers(slot))}, []
    'Parent',     @(slot, ~) {parent(slot)}, []
    'JobData',    @(slot, ~) {jm__job_loaded(slot).data}, @data_set
    'NumWorkersRange', @range_get, @range_set
    'Configuration', @(slot, ~) {jm__job_loaded(slot).values.Configuration}, @configuration_set
  }
    sent({'FileDependencies', 'AttachedFiles'}, 'texts')
    sent({'PathDependencies', 'AdditionalPaths'}, 'texts')
    sent('AutoAttachFiles', 'switch')
    sent('RestartWorker', 'switch')
    sent('Timeout', 'seconds')
    sent('MinimumNumberOfWorkers', 'workers')
    sent('MaximumNumberOfWorkers', 'workers')
    own('UserData', [], 'any')
    callback('QueuedFcn')
    callback('RunningFcn')
    callback('FinishedFcn')
  ];
  % All of jm's job options, but those that make commands or that a property above stands for.
  options = setdiff(__jm__('option_names'), {'array', 'grid', 'shell', 'name', 'hold', 'attach', ...
                                             'path', ...
                    'timeout', 'job-timeout', 'max-workers', 'restart-worker', 'together'});
  exact = cellfun(@(name) option(name, {strrep(name, '-', ''), strrep(name, '-', '_'), name}), ...
                  options(:), ...
                  'UniformOutput', false);
  exact = [vertcat(exact{:}); option('timeout', 'TaskTimeout'); own('AutoAddClientPath', true, ...
                                                                    'switch')];
end

% A value that goes with the job, and so is fixed at submit.
function row = sent(names, rule)
  name = cellstr(names){1};
  row = {names, @(slot, ~) {jm__job_loaded(slot).values.(name)}, ...
         @(slot, ~, value) sent_set(slot, name, jm__checked(rule, name, value))};
end

function sent_set(slot, name, value)
  job = jm__job_pending(slot, ['set ' name]);
  jm__record(slot, 'values', setfield(job.values, name, value));
end

function label_set(slot, name, value)
  values = jm__job_loaded(slot).values;
  jm__record(slot, 'values', setfield(values, name, jm__checked('text', name, value)));
end

function data_set(slot, ~, value)
  jm__job_pending(slot, 'set JobData');
  __jm__('encode', value);
  jm__record(slot, 'data', value);
end

function type_set(slot, ~, value)
  job = jm__job_pending(slot, 'set Type');
  if strcmp(job.type, 'independent') || ~any(strcmpi(value, {'spmd', 'pool'}))
    error('jobmanager:invalid', ...
          'only a communicating job''s Type can be set, to ''spmd'' or ''pool''');
  end
  jm__record(slot, 'type', lower(value));
end

function configuration_set(slot, ~, name)
  if jm__cluster_configured(name) ~= jm__record(slot).cluster
    jm__notice('otherScheduler', 'a job stays with the manager that it was created on');
  end
  sent_set(slot, 'Configuration', name);
end

function range = range_get(slot, ~)
  values = jm__job_loaded(slot).values;
  range = {[values.MinimumNumberOfWorkers, values.MaximumNumberOfWorkers]};
end

function range_set(slot, ~, range)
  if ~isnumeric(range) || ~any(numel(range) == [1, 2]) || range(1) > range(end)
    error('jobmanager:invalid', 'NumWorkersRange must be a number, or [least, most]');
  end
  sent_set(slot, 'MinimumNumberOfWorkers', jm__checked('workers', 'NumWorkersRange', range(1)));
  sent_set(slot, 'MaximumNumberOfWorkers', jm__checked('workers', 'NumWorkersRange', range(end)));
end

function row = callback(name)
  row = jm__own_property(name, [], 'callback');
  row{3} = @(slot, ~, value) callback_set(row{3}, slot, value);
end

function callback_set(keep, slot, value)
  keep(slot, 0, value);
  jm__callbacks_watch(slot);
end

function row = option(name, names)
  row = {names, @(slot, ~) {option_get(slot, name)}, ...
         @(slot, ~, value) option_set(slot, name, value)};
end

function value = option_get(slot, name)
  options = jm__job_loaded(slot).options;
  value = options(2, strcmp(options(1, :), name));
  if numel(value) <= 1
    value = [value{:}];
    if ~isnan(str2double(value))
      value = str2double(value);
    end
  end
end

function option_set(slot, name, value)
  options = jm__job_pending(slot, ['set ' name]).options;
  options(:, strcmp(options(1, :), name)) = [];
  if isa(value, 'jmobject')
    value = get(value, {'ID'});
  elseif ~iscell(value)
    value = {value}(~isempty(value));
  end
  for each = value(:)'
    text = each{1};
    if (isnumeric(text) || islogical(text)) && isscalar(text) && isreal(text)
      text = regexprep(sprintf(ifelse(text == fix(text), '%d', '%.6f'), text), '(\.\d*?)0+$', '$1');
    end
    __jm__('option_check', name, jm__checked('text', name, text));
    options(:, end + 1) = {name; text};
  end
  jm__record(slot, 'options', options);
end

function name = state(slot)
  name = jm__job_state(slot);
  jm__callbacks_run();
end

function value = reported(slot, key, value)
  job = jm__job_living(slot);
  if job.cluster
    value = jm__report('job', job.connection, job.id).(key);
  end
end

function text = moment(slot, key)
  text = '';
  if jm__job_living(slot).submitted
    text = jm__time_text(reported(slot, key, []));
  end
end

function cluster = parent(slot)
  cluster = jm__objects('cluster', nonzeros(jm__record(slot).cluster));
end
