function jm__serve()
  % The runner: a worker keeps one for each slot, and it takes one job after another.
  mlock();
  crash_dumps_octave_core(false);
  page_screen_output(false);
  atexit('jm__code_install');
  rare_generators_wrap();
  slot = jm__record(0, struct());
  renewed_at = str2double(strtok(getenv('JM_RENEWED'), '-'));
  unsetenv('JM_RENEWED');
  while true
    [id, data] = __jm__('next_job');
    if id == 0
      return;
    end
    try
      job_start(slot, id, code_renew(__jm__('decode', data), data, renewed_at));
    catch failure
      tasks_refuse(failure);
      continue;
    end
    data = [];
    tasks_run(jm__record(slot).callee, exist('taskStartup') || exist('taskFinish'));
  end
end

% Seeding costs more than a short task, so these are seeded when a task first uses them.
function rare_generators_wrap()
  names = {'rande', 'randg', 'randp'};
  for i = 1:numel(names)
    eval(sprintf(['function varargout = %s(varargin)\n' ...
                  '  mlock();\n' ...
                  '  seed = __jm__(''first_draw'', %d);\n' ...
                  '  if seed >= 0, builtin(''%s'', ''state'', [seed; %d]); end\n' ...
                  '  [varargout{1:nargout}] = builtin(''%s'', varargin{:});\n' ...
                  'end'], names{i}, i, names{i}, i + 1, names{i}));
    [~] = feval(names{i}, 1);  % which locks it against clear
  end
end

% After `jm retry --refresh`, the files that have changed lie behind the rest of the job's data.
function setup = code_renew(setup, data, at)
  while at < numel(data)
    head_end = at + find(data(at + 1:min(at + 8192, end)) == 0, 1);
    [bytes, path] = strtok(char(data(at + 1:head_end - 1)(:)'), ' ');
    at = head_end + str2double(bytes);
    [setup.code(strcmp({setup.code.origin}, path(2:end))).bytes] = deal(data(head_end + 1:at)(:)');
  end
end

function job_start(slot, id, setup)
  if setup.format ~= jm__format()
    error('jobmanager:unfit', 'this worker has another version of the Octave package than the job');
  end
  job = jm__job_record(0, id);
  job.count = setup.count;
  job.folder = '';
  jm__record(slot, [fieldnames(job), struct2cell(job)]'{:});
  jm__task_own(slot, 0);
  jm__session('current_job', slot);
  if ~isfield(setup, 'pool') % a job that 0.1.0 stored
    [setup.pool, setup.current_folder, setup.own_pool] = deal([], '', 0);
  end
  jm__session('served_pool', setup.pool);
  jm__record(slot, 'folder', jm__code_install(setup));
  jm__record(slot, 'own_pool', setup.own_pool);
  jm__job_adopt(slot, setup);
  if isfolder(setup.current_folder)
    cd(setup.current_folder);
  elseif ~isempty(setup.current_folder)
    jm__warn('noFolder', 'there is no CurrentFolder %s on %s, so the task runs in %s', ...
             setup.current_folder, getenv('JM_WORKER'), pwd());
  end
  if exist('jobStartup')
    hook_call('jobStartup', @getCurrentJob);
  end
end

function hook_call(name, current)
  if nargin(name) == 0
    feval(name);
  else
    feval(name, current());
  end
end

function tasks_refuse(failure)
  while __jm__('skip_task')
    answer_error(failure);
  end
end

% All that is done here is done for every task, so it is as little as can be.
function tasks_run(shared_callee, has_hooks)
  directory = pwd();
  sets_up = ~isempty(jm__session('served_pool'));
  while true
    try
      [seed, count, inputs, changed] = __jm__('next_task');
      if seed < 0
        return;
      elseif changed
        if sets_up
          sets_up = false;
          directory = jm__pool_step(jm__session('served_pool').steps);
        end
        callee = callee_decode(shared_callee);
      end
      % The process is back there already, but Octave remembers where a task went.
      if ~strcmp(pwd(), directory)
        cd(directory);
      end
      % Each generator has a state of its own.
      rand('state', seed);
      randn('state', [seed; 1]);
      if has_hooks
        results = call_with_hooks(callee, count, inputs);
      elseif count == 1
        results = {};
        results{1} = callee(inputs{:});
      else
        results = call(callee, count, inputs);
      end
      __jm__('answer', results);
    catch failure
      answer_error(failure);
    end
  end
end

function callee = callee_decode(shared)
  bytes = __jm__('current_function');
  callee = __jm__('decode', ifelse(isempty(bytes), shared, bytes));
  if ischar(callee)
    callee = jm__handle_parse(callee);
  end
  count = jm__record(jm__session('current_job')).own_pool;
  if count
    callee = @(varargin) jm__own_pool(count, callee, varargin{:});
  end
end

function results = call(callee, count, inputs)
  if count == 0
    callee(inputs{:});
    results = {};
  else
    results = cell(1, count);
    [results{:}] = callee(inputs{:});
  end
end

function results = call_with_hooks(callee, count, inputs)
  unwind_protect
    if exist('taskStartup')
      hook_call('taskStartup', @getCurrentTask);
    end
    results = call(callee, count, inputs);
  unwind_protect_cleanup
    if exist('taskFinish')
      hook_call('taskFinish', @getCurrentTask);
    end
  end_unwind_protect
end

function answer_error(caught)
  failure = jm__error_portable(caught, [mfilename('fullpath') '.m']);
  __jm__('answer_error', failure, [failure.message, jm__error_place(failure)], ...
         strcmp(failure.identifier, 'jobmanager:unfit'));
end
