function checks = mapping_checks()
  checks = localfunctions();
end

function check_results_are_in_order(jm)
  assert(cell2mat(jmmap(@(x) x, 1, 1:5000)), (1:5000)');
  assert(jmmap(@(a, b) deal(a + b, a * b), 2, {{1, 10}, {2, 10}}, 'Cluster', jm), {11, 10; 12, 20});
  assert(jmmap('numel', 1, {'abc', {1, 2}}), {3; 2});
  assert(jmmap(@sin, 1, {}), cell(0, 1));
  assert(isempty(findJob(jm)));
end

function x = shaky(x, attempts)
  if attempt() < attempts
    error('my:id', 'value %d is shaky', x);
  elseif x < 0
    x = ones(2, 3) * ones(2, 3);
  end
end

function check_three_retries_by_default(~)
  assert(jmmap(@shaky, 1, {{1, 4}, {2, 1}}), {1; 2});
  fails(@() jmmap(@shaky, 1, {{1, 5}}), 'shaky');
  fails(@() jmmap(@shaky, 1, {{1, 2}}, 'Retries', 0), 'shaky');
end

function check_one_grouped_error_that_loses_nothing(jm)
  failure = fails(@() jmmap(@shaky, 1, {{1, 9}, {2, 1}, {-3, 1}, {4, 9}}), ...
                  ['3 of 4 tasks failed:\n  tasks 1, 4: value 1 is shaky \(\S+/mapping_checks.m, line 15\)' ...
                   '\n  task 3: operator \*: nonconformant.*line 17']);
  assert(failure.identifier, 'jobmanager:taskFailed');
  assert(eval(regexp(failure.message, 'getAllOutputArguments.*', 'match', 'once')), ...
         {[]; 2; []; []});
end

function check_a_second_output_takes_the_errors(jm)
  [results, errors] = jmmap(@shaky, 1, {{1, 1}, {2, 9}, {3, 9}});
  assert({results, [errors.task], errors(1).identifier}, {{1; []; []}, [2, 3], 'my:id'});
  assert(isempty(findJob(jm)));
end

function check_many_createTask_calls(jm)
  job = createJob(jm);
  for i = 1:3000
    createTask(job, @plus, 1, {i, 1});
  end
  assert(cell2mat(outputs_of(job)), (2:3001)');
end
