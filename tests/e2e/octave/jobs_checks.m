function checks = jobs_checks()
  checks = localfunctions();
end

function check_the_whole_cycle(jm)
  job = createJob(jm);
  id = job.ID;
  createTask(job, @max, 2, {{[1, 9, 2]}, {[7, 3]}});
  assert({job.State, job.Tasks(1).State, job.SubmitTime}, {'pending', 'pending', ''});
  submit(job);
  waitForState(job);
  assert({job.State, job.ID}, {'finished', id});
  assert(getAllOutputArguments(job), {9, 2; 7, 1});
  assert(findJob(jm, 'ID', id) == job);
  destroy(job);
  assert(job.State, 'destroyed');
  assert(isempty(findJob(jm)));
  fails(@() getAllOutputArguments(job), 'destroyed');
end

function check_the_forms_of_createTask(jm)
  job = createJob(jm);
  assert(size(createTask(job, @plus, 1, {{1, 2}, {3, 4}})), [2, 1]);
  assert(size(createTask(job, @plus, 1, {{5, 6}})), [1, 1]);
  createTask(job, @(c, n) numel(c) + n, 1, {{1, 2}, 10});
  createTask(job, 'pi', 1);
  createTask(job, @eps, 1, {});
  createTask(job, @true, 1, 'UserData', 7);
  createTask(job, {@min, 'max'}, 1, {[2, 3]}, 'Name', 'last');
  createTask(job, @drawnow, 0);
  assert(outputs_of(job), {3; 7; 11; 12; pi; eps; true; 2; 3; []});
  assert({job.Tasks([7, 9]).UserData, job.Tasks(9).Name}, {7, [], 'last'});
  assert(job.Tasks(5).Function, 'pi');
end

function check_bad_tasks_are_refused_and_leave_nothing(jm)
  job = createJob(jm);
  fails(@() createTask(job, 3, 1), 'function handle');
  fails(@() createTask(job, @sin, -1), 'whole number');
  fails(@() createTask(job, @sin, 1, 3), 'cell array');
  fails(@() createTask(job, @sin, 1, {3}, 'Nonsense', 1), 'no property ''Nonsense''');
  fails(@() createTask(jm, @sin, 1), 'one job');
  fails(@() createTask([], @sin, 1), 'help createTask');
  assert(isempty(job.Tasks));
  fails(@() submit(job), 'no tasks');
  fails(@() waitForState(job), 'submit it first');
  createTask(job, @cos, 1, {0});
  assert(outputs_of(job), {1});
  fails(@() createTask(job, @sin, 1), 'has been submitted');
  fails(@() submit(job), 'has been submitted');
  fails(@() createJob(jm, 'Timeout', -1), 'seconds');
  assert(numel(findJob(jm)), 1);
end

function check_waitForState(jm)
  job = createJob(jm);
  tasks = createTask(job, @pause, 0, {{0}, {600}});
  assert(~waitForState(job, 'queued', 0.01));
  submit(job);
  assert(waitForState(job, 'running', 30));
  assert(waitForState(job, 'queued', 0));
  assert(waitForState(tasks(1), 'finished', 30));
  assert(waitForState(tasks(2), 'running', 30));
  assert(~waitForState(job, 'finished', 0.05));
  assert(~waitForState(tasks, 'finished', 0.05));
  [pending, running, finished] = findTask(job);
  assert({numel(pending), running.ID, finished.ID}, {0, 2, 1});
  assert([jm.NumberOfIdleWorkers, jm.NumberOfBusyWorkers, jm.ClusterSize], [1, 1, 2]);
  assert({jm.BusyWorkers.Name, numel(findResource('worker'))}, {'w1', 2});
  cancel(job);
  assert(waitForState(job, 'running', 0));
  assert({job.State, tasks.ErrorIdentifier}, {'finished', '', 'jobmanager:cancelled'});
end

function check_cancelling_and_destroying_tasks(jm)
  job = createJob(jm);
  tasks = createTask(job, @(x) x, 1, {{1}, {2}, {3}, {4}});
  cancel(tasks(1));
  destroy(tasks(3));
  sleeper = createTask(job, @pause, 0, {600});
  submit(job);
  waitForState(sleeper, 'running');
  cancel(sleeper);
  waitForState(job);
  assert(getAllOutputArguments(job), {[]; 2; 4; []});
  assert([job.Tasks.ID], [1, 2, 4, 5]);
  assert([findTask(job, 'ErrorIdentifier', 'jobmanager:cancelled').ID], [1, 5]);

  job = createJob(jm);
  createTask(job, @rand, 1);
  cancel(job);
  assert({job.State, job.Tasks.ErrorIdentifier}, {'finished', 'jobmanager:cancelled'});
end

function check_the_queue(jm)
  pause(jm);
  assert(jm.State, 'paused');
  jobs = [];
  for name = {'a', 'b', 'c'}
    job = createJob(jm, 'Name', name{1});
    createTask(job, @rand, 1);
    submit(job);
    jobs = [jobs; job];
  end
  createJob(jm, 'Name', 'd');
  promote(jm, jobs(3));
  demote(jm, jobs(1));
  [pending, queued, running, finished] = findJob(jm);
  assert({queued.Name, pending.Name}, {'c', 'a', 'b', 'd'});
  assert(isempty([running; finished]));
  resume(jm);
  waitForState(jobs);
  assert(numel(findJob(jm, 'State', 'finished')), 3);
  destroy(jobs);
  assert(jm.Jobs.Name, 'd');
end

function check_octaves_own_functions_still_work(~)
  pause(0.001);
  write_file('doomed', 'x');
  delete('doomed');
  assert(~isfile('doomed'));
  set(0, 'UserData', 5);
  assert(get(0, 'UserData'), 5);
end

function check_dfeval(jm)
  [sums, differences] = dfeval(@(a, b) deal(a + b, a - b), {1, 2}, {10, 20}, 'JobManager', jm.Name);
  assert({sums, differences}, {{11; 22}, {-9; -18}});
  warning('off', 'jobmanager:taskFailed', 'local');
  assert(dfeval(@chol, {4, -1}), {2; []});
  fails(@() dfeval(@chol, {4, -1}, 'StopOnError', true), 'positive definite');
  fails(@() dfeval(@plus, {1, 2}, {1}), 'same length');
  assert(isempty(findJob(jm)));
end

function check_objects_outlive_clear_all(jm)
  job = createJob(jm);
  createTask(job, @clear, 0, {{'all'}, {'all'}, {'all'}});
  createTask(job, @() getCurrentJob().ID, 1);
  clear('-functions');
  assert(outputs_of(job){4}, job.ID);
end
