function checks = code_checks()
  % The worker has one slot.
  mkdir('project');
  cd('project');
  checks = localfunctions();
end

function define(path, body)
  [~, name] = fileparts(path);
  write_file(path, sprintf('function y = %s(varargin)', name), ['y = ' body ';']);
  rehash();
end

function value = result_of(callee, varargin)
  value = jmmap(callee, 1, {{}}, 'Retries', 0, varargin{:}){1};
end

function check_listed_folders_go_on_the_path_and_their_subfolders_do_not(jm)
  define('../outside/from_outside.m', '1');
  define('lib/from_lib.m', '2');
  define('lib/deeper/from_deeper.m', '3');
  write_file('lib/table.txt', '4');
  job = createJob(jm);
  createTask(job, @(name) feval(['from_' name]), 1, {{'outside'}, {'lib'}, {'deeper'}});
  createTask(job, @load, 1, {'table.txt'});
  createTask(job, @() isfile([getFileDependencyDir() '/lib/deeper/from_deeper.m']), 1);
  set(job, 'FileDependencies', {'../outside', 'lib/'});
  submit(job);
  waitForState(job);
  assert(getAllOutputArguments(job), {1; 2; []; 4; true});
  assert(~isempty(strfind(job.Tasks(3).ErrorMessage, 'from_deeper')));
end

function check_the_ways_to_name_a_dependency(~)
  define('dot_one.m', '1');
  define('../far/dot_two.m', '2');
  by_name = @(name, listed) result_of(@() feval(['dot_' name]), 'FileDependencies', listed);
  assert(by_name('one', {'.'}), 1);
  assert(by_name('one', 'dot_one'), 1);
  assert(by_name('one', {pwd()}), 1);
  assert(by_name('two', {'../far/dot_two.m'}), 2);
  assert(by_name('two', {make_absolute_filename('../far')}), 2);
  fails(@() by_name('one', {'missing.m'}), 'missing.m');
end

function check_listed_dependencies_go_on_top(~)
  define('over/nthroot.m', '''mine''');
  assert(result_of(@() nthroot(8, 3), 'FileDependencies', {'over'}), 'mine');
  assert(result_of(@() nthroot(8, 3)), 2);
end

function check_PathDependencies_are_the_workers_folders(~)
  folder = [getenv('HOME') '/toolbox'];
  define([folder '/tool_one.m'], '7');
  assert(result_of(@() feval(['tool_' 'one']), 'PathDependencies', {'C:\nowhere', folder}), 7);
  fails(@() result_of(@() feval(['tool_' 'one'])), 'tool_one');
end

function check_unlisted_functions_travel(~)
  define('top.m', ...
         ['middle() + feval(''quoted'') + space.inner() + double(thing()) % caf' char(233)]);
  define('quoted.m', '1');
  define('../elsewhere/middle.m', 'hidden()');
  define('../elsewhere/private/hidden.m', '10');
  define('+space/inner.m', '100');
  define('@thing/thing.m', 'class(struct(), ''thing'')');
  define('@thing/double.m', '1000');
  addpath(make_absolute_filename('../elsewhere'));
  eval('function y = typed(), y = top() + 10000; end');
  assert(result_of(@typed), 11111);
  assert(result_of('top'), 1111);
  assert(jmmap(@feval, 1, {'quoted', @space.inner}), {1; 100});
end

function check_each_job_runs_the_code_that_it_was_submitted_with(jm)
  pause(jm);
  for version = 1:3
    define('edited.m', num2str(version));
    jobs(version) = batch(@() edited(), 1);
  end
  resume(jm);
  wait(jobs);
  assert(arrayfun(@(job) fetchOutputs(job){1}, jobs), 1:3);
end

function check_a_warm_runner_keeps_persistent_variables(~)
  write_file('counter.m', 'function y = counter()', 'persistent n = 0;', 'y = ++n;');
  __jm__('file_backdate', 'counter.m');
  assert([result_of('counter'), result_of('counter'), ...
          result_of('counter', 'RestartWorker', true)], [1, 2, 1]);
end

function check_a_warm_runner_keeps_no_directory_variable_or_file(~)
  write_file('wander.m', 'function y = wander()', 'persistent n = 0;', ...
             'y = {++n, isfolder(''hideout''), getenv(''MARK''), pwd()};', ...
             'setenv(''MARK'', ''set''); mkdir(''hideout''); cd(''hideout'');');
  __jm__('file_backdate', 'wander.m');
  first = result_of('wander');
  rmdir('hideout');
  assert(result_of('wander'), {2, false, '', first{4}});
end

function check_a_syntax_error_fails_only_its_task(~)
  write_file('broken.m', 'function y = broken()', 'y = (;');
  [results, errors] = jmmap(@feval, 1, {'broken', 'pi'}, 'Retries', 0);
  assert({results, regexp(errors.message, '^(parse|syntax) error', 'once')}, {{[]; pi}, 1});
end

function check_startup_and_finish_files(jm)
  note = @(text) sprintf('global trail; trail = [trail, %s];', text);
  write_file('hooks/trail_of.m', 'function y = trail_of(~)', 'global trail; y = trail;');
  write_file('hooks/jobStartup.m', 'function jobStartup(job)', note('job.Name'));
  write_file('hooks/taskStartup.m', 'function taskStartup(task)', note('''<'', num2str(task.ID)'));
  write_file('hooks/taskFinish.m', 'function taskFinish(task)', note('''>'''));
  job = createJob(jm, 'Name', 'J', 'FileDependencies', {'hooks'});
  createTask(job, {'trail_of', 'error', 'trail_of'}, 1, {'no'});
  submit(job);
  waitForState(job);
  assert(getAllOutputArguments(job), {'J<1'; []; 'J<1><2><3'});

  write_file('hooks/jobStartup.m', 'function jobStartup(job)', 'error(''not today'');');
  fails(@() result_of(@pi, 'FileDependencies', {'hooks'}), 'not today');
end

function check_a_subfunction_that_is_renamed_at_once_is_seen(~)
  for name = {'one', 'two', 'six'}
    write_file('renamed.m', 'function renamed()', 'end', ['function ' name{1} '()'], 'end');
    assert(jm__local_functions(make_absolute_filename('renamed.m')), name);
  end
end
