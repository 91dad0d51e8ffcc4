function checks = failures_checks()
  checks = localfunctions();
end

function [a, b] = behave(how)
  [a, b] = deal(1, 2);
  switch how
    case 'named'
      error('mine:bad', 'it is %d%%', 5);
    case 'plain'
      error('just text');
    case 'crash'
      kill(getpid(), 9);
    case 'exit'
      exit(3);
    case 'object'
      a = onCleanup(@() 1);
  end
end

function check_failed_tasks_leave_a_finished_job(jm)
  job = createJob(jm);
  tasks = createTask(job, @behave, 2, {{'well'}, {'named'}, {'plain'}, {'crash'}, {'exit'}, ...
                                       {'object'}});
  createTask(job, @behave, 1, {'well'});
  createTask(job, 'no_such_function', 1);
  submit(job);
  waitForState(job);
  assert(job.State, 'finished');
  assert(getAllOutputArguments(job), [{1, 2}; cell(5, 2); {1, []}; cell(1, 2)]);
  assert(get(job.Tasks, 'ErrorIdentifier')', ...
         {'', 'mine:bad', 'jobmanager:taskError', 'jobmanager:crashed', 'jobmanager:exited', ...
          'jobmanager:cannotTravel', '', 'jobmanager:taskError'});
  assert(~isempty(strfind(job.Tasks(8).ErrorMessage, 'no_such_function')));
  assert({tasks(1:3).ErrorMessage}, {'', 'it is 5%', 'just text'});
  assert(isempty(tasks(1).Error));
  assert({tasks(2).Error.stack(1).file, tasks(2).Error.stack(1).line}, ...
         {[mfilename('fullpath') '.m'], 9});
  assert(tasks(2).OutputArguments, cell(1, 0));
  fails(@() fetchOutputs(job), '6 of 8 tasks failed.*task 2: it is 5%.*SIGKILL.*status 3');
end

function check_timeouts(jm)
  job = createJob(jm);
  createTask(job, @pause, 0, {600}, 'Timeout', 0.3);
  createTask(job, @pause, 0, {0.6});
  limited = createJob(jm, 'Timeout', 0.3);
  createTask(limited, @pause, 0, {600});
  submit([job, limited]);
  assert(waitForState([job, limited], 'finished', 40));
  assert({job.Tasks.ErrorIdentifier}, {'jobmanager:timedOut', ''});
  assert(~isempty(limited.Tasks.ErrorIdentifier));
end

function drawn = draw_on_attempt(wanted)
  drawn = [rand(), randn(), rande(), randg(3), randp(1e6)];
  if attempt() < wanted
    error('too early');
  end
end

function check_retries_are_per_task(jm)
  job = createJob(jm);
  tasks = createTask(job, @draw_on_attempt, 1, {{3}, {3}, {3}});
  set(tasks(2:3), {'MaximumNumberOfRetries'}, {1; 2});
  submit(job);
  waitForState(job);
  assert(get(tasks, {'ErrorMessage', 'AttemptedNumberOfRetries'}), ...
         {'too early', 0; 'too early', 1; '', 2});
end

function check_random_streams(~)
  draw = @(attempts, varargin) cell2mat(jmmap(@draw_on_attempt, 1, repmat(attempts, 1, 6), ...
                                              varargin{:}));
  first = draw(1, 'Seed', 1);
  assert(numel(unique(first)), numel(first));
  assert(draw(3, 'Seed', 1), first);
  assert(~any(any(draw(1, 'Seed', 2) == first)));
  assert(~any(any(draw(1)(:, 1:4) == draw(1)(:, 1:4))));
end
