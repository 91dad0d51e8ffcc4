function checks = properties_checks()
  checks = localfunctions();
end

function check_names_ignore_case_and_may_be_prefixes(jm)
  job = createJob(jm, 'name', 'first');
  set(job, 'RESTART', true, 'max', 3, 'Path', '/x');
  assert(get(job, {'NAME', 'RestartWorker', 'MaximumNumberOfWorkers', 'AdditionalPaths'}), ...
         {'first', true, 3, {'/x'}});
  assert(job.NumWorkersRange, [1, 3]);
  task = createTask(job, @rand, 1, {}, 'max', 2, 'capture', true);
  assert({task.MaximumNumberOfRetries, task.CaptureDiary}, {2, true});
  fails(@() get(job, 'Finish'), 'FinishTime or FinishedFcn');
  fails(@() set(job, 'State', 'running'), 'cannot be set');
  assert(get(job).Name, 'first');
  assert(get(task).Parent == job);
  assert(get(jm).NumberOfIdleWorkers, 2);
end

function check_dots(jm)
  job = jm.createJob;
  job.Name = 'dotted';
  job.UserData.deep(2) = 5;
  job.FileDependencies{end + 1} = 'fails.m';
  job.createTask(@plus, 1, {1, 2});
  task = job.createTask(@size, 2, {1:3});
  job.Tasks(1).UserData = 'one';
  job.submit;
  job.waitForState();
  assert(job.waitForState('finished', 1));
  assert(job.getAllOutputArguments, {3, []; 1, 3});
  assert(job.getAllOutputArguments(){2, 2}, 3);
  assert(task.OutputArguments{2}, 3);
  assert({job.Name, job.UserData.deep, job.FileDependencies, job.Tasks(1).UserData}, ...
         {'dotted', [0, 5], {'fails.m'}, 'one'});
  assert(job.Tasks(end).Parent.Parent.Name, jm.Name);
  assert(numel(job.findTask('State', 'finished')), 2);
  fails(@() set(job, 'JobData', 1), 'has been submitted');
  job.destroy;
  assert(~isvalid(job));
end

function check_arrays(jm)
  jobs = [];
  for i = 1:2
    jobs = [jobs; createJob(jm)];
    tasks(i) = createTask(jobs(i), @(x) x, 1, {i});
  end
  tasks(end + 1) = createTask(jobs(1), @(x) x, 1, {3});
  assert({size(jobs), size(tasks), length(tasks)}, {[2, 1], [1, 3], 3});
  set(tasks, 'UserData', 'all');
  set(tasks(2:3), {'Name', 'Timeout'}, {'b', 20; 'c', 30});
  assert(get(tasks, {'UserData', 'Name', 'Timeout'}), ...
         {'all', '', Inf; 'all', 'b', 20; 'all', 'c', 30});
  assert(get(tasks(1), {'ID'}), {1});
  assert(get(tasks, 'ID'), {1; 1; 2});
  submit(jobs);
  waitForState(tasks);
  assert([tasks.OutputArguments], {1, 2, 3});
  assert({jobs(1).Tasks.State}, {'finished', 'finished'});
  assert(arrayfun(@(task) task.ID, tasks), [1, 1, 2]);
  assert(tasks == tasks(2), [false, true, false]);
  tasks(2) = [];
  assert([tasks.ID], [1, 2]);
  assert(isa(jobs, 'distcomp.job') && ~isa(tasks, 'parallel.Job'));
  assert(~isempty(strfind(evalc('jobs'), 'State finished')));
  jobs.destroy;
  assert({jobs.State}, {'destroyed', 'destroyed'});
end

function check_what_a_finished_task_has(jm)
  job = createJob(jm, 'Configuration', jm.Profile);
  tasks = createTask(job, @(x) fprintf('said %d\n', x), 0, {{1}, {2}});
  tasks(1).CaptureCommandWindowOutput = true;
  tasks(2).InputArguments = {22};
  outputs_of(job);
  assert({tasks.CommandWindowOutput, tasks(2).Diary}, {"said 1\n", '', "said 22\n"});
  assert({tasks.InputArguments, job.Configuration}, {{1}, {22}, jm.Profile});
  assert({tasks(1).Worker.Name, tasks(1).Worker.HostName}, {'w1', gethostname()});
  times = [get(job, {'CreateTime', 'SubmitTime', 'StartTime', 'FinishTime'}), ...
           get(tasks(1), {'CreateTime', 'StartTime', 'FinishTime'})];
  assert(regexp(times, '^\w{3} \w{3} \d\d \d\d:\d\d:\d\d \S+ \d{4}$'), num2cell(ones(1, 7)));
end

function seen = look_around()
  [job, task] = deal(getCurrentJob(), getCurrentTask());
  seen = {job.ID, job.Name, job.JobData.scale(2), numel(job.Tasks), task.ID, task.State, ...
          get(getCurrentWorker(), 'Name'), task.Parent == job};
end

function check_what_a_task_sees(jm)
  job = createJob(jm, 'Name', 'seer', 'JobData', struct('scale', @(x) 3 * x));
  createTask(job, @look_around, 1, {{}, {}});
  assert(outputs_of(job){2}, {job.ID, 'seer', 6, 2, 2, 'running', 'w1', true});
  assert({getCurrentJob(), getCurrentTask(), getCurrentWorker()}, {[], [], []});
end

function note(object, event, label)
  global notes
  notes{end + 1} = sprintf('%s %s %d', label, event.Type, object.ID);
end

function check_callbacks(jm)
  global notes
  notes = {};
  job = createJob(jm, 'QueuedFcn', {@note, 'job'}, 'FinishedFcn', {@note, 'job'});
  createTask(job, @rand, 1, {{}, {}}, 'FinishedFcn', @(task, event) note(task, event, 'task'));
  outputs_of(job);
  waitForState(job);
  id = sprintf('%d', job.ID);
  assert([notes(1), sort(notes(2:3)), notes(4:end)], ...
         {['job queued ' id], 'task finished 1', 'task finished 2', ['job finished ' id]});

  job = createJob(jm, 'FinishedFcn', @(job, ~) destroy(job));
  createTask(job, @rand, 1);
  submit(job);
  waitForState(job);
  assert(job.State, 'destroyed');
end

function check_RestartWorker(jm)
  pids = @(restarts) jmmap(@(~) getpid(), 1, {0}, 'RestartWorker', restarts){1};
  seen = arrayfun(@(~) pids(false), 1:5);
  assert(numel(unique(seen)) <= 2);
  assert(~ismember(pids(true), seen));
end

function check_MaximumNumberOfWorkers(jm)
  spans = cell2mat(jmmap(@(~) [time(), system('sleep 0.05'), time()], 1, 1:4, ...
                         'MaximumNumberOfWorkers', 1));
  spans = sortrows(spans);
  assert(all(spans(2:end, 1) >= spans(1:end - 1, 3)));
end

function check_options_of_jm(jm)
  job = createJob(jm, 'Env', {'COLOUR=red'}, 'max_fails', 5, 'Retries', 2);
  task = createTask(job, @getenv, 1, {'COLOUR'});
  assert({job.MaxFails, task.MaximumNumberOfRetries}, {5, 2});
  fails(@() set(job, 'Retries', 'many'), 'many');
  assert(outputs_of(job), {'red'});
end

function check_any_text_is_a_name(jm)
  for name = {'12', 'last', '', "two\nlines", repmat('名', 1, 200), char([200, 201])}
    job = createJob(jm, 'Name', name{1});
    createTask(job, @() getCurrentJob().Name, 1);
    createTask(job, @error, 0, {'%s!', name{1}});
    submit(job);
    wait(job);
    assert({job.Tasks(1).OutputArguments{1}, job.Tasks(2).ErrorMessage}, {name{1}, [name{1} '!']});
  end
end
