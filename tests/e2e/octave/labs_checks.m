function checks = labs_checks()
  % The worker has three slots.
  checks = localfunctions();
end

function outputs = on_labs(jm, callee, varargin)
  job = createParallelJob(jm, 'MinimumNumberOfWorkers', 3, 'MaximumNumberOfWorkers', 3);
  createTask(job, callee, 1, {}, varargin{:});
  outputs = outputs_of(job);
end

function found = collectives()
  labBarrier();
  if labindex == 2
    shared = labBroadcast(2, struct('from', labindex));
  else
    shared = labBroadcast(2);
  end
  found = {labindex, numlabs, shared.from, gplus(labindex), gcat(labindex), ...
           gcat(labindex, 1, 3), ...
           gop(@(a, b) [a, '<', b], num2str(labindex)), gop(@max, labindex, 1), ...
           labSendReceive(mod(labindex, 3) + 1, mod(labindex - 2, 3) + 1, labindex)};
end

function check_collectives(jm)
  assert(vertcat(on_labs(jm, @collectives){:}), {1, 3, 2, 6, 1:3, [], '1<2<3', 3, 3
                                                 2, 3, 2, 6, 1:3, [], '1<2<3', [], 1
                                                 3, 3, 2, 6, 1:3, (1:3)', '1<2<3', [], 2});
end

function found = exchange()
  found = labProbe();
  labBarrier();
  if labindex == 1
    labSend('first', [2, 3], 5);
    labSend((1:4e5)', 2, 6);
    labSend('second', 2, 5);
  end
  labBarrier();
  if labindex == 2
    [ready, source, tag] = labProbe('any', 6);
    found = {found, ready, source, tag, labProbe(3), isequal(labReceive(1, 6), (1:4e5)'), ...
             labReceive(), labReceive(1)};
  elseif labindex == 3
    [found, source, tag] = labReceive();
    found = {found, source, tag};
  end
end

function check_point_to_point(jm)
  assert(on_labs(jm, @exchange), {false; {false, true, 1, 6, false, true, 'first', ...
                                          'second'}; {'first', 1, 5}});
end

function check_a_group_takes_the_free_slots(jm)
  sizes = @(varargin) outputs_of(createTask(createCommunicatingJob(jm, 'Type', 'spmd', ...
      varargin{:}), @numlabs, 1).Parent)';
  assert(sizes(), {3, 3, 3});
  assert(sizes('NumWorkersRange', [1, 2]), {2, 2});
  sleeper = batch(@pause, 0, {600});
  wait(sleeper.Tasks, 'running');
  assert(sizes('NumWorkersRange', [2, 8]), {2, 2});

  whole = createParallelJob(jm, 'MinimumNumberOfWorkers', 3);
  createTask(whole, @labindex, 1);
  submit(whole);
  later = createJob(jm);
  createTask(later, @pause, 0, {{600}, {600}, {600}});
  submit(later);
  assert(~waitForState(whole, 'running', 0.3));
  cancel(sleeper);
  assert(wait(whole, 'finished', 30), 'a later job starved the group');
  assert({fetchOutputs(whole), numel(whole.Tasks), whole.Tasks(3).Function}, ...
         {{1; 2; 3}, 3, @labindex});
end

function check_a_group_larger_than_the_cluster_says_so(jm)
  job = createParallelJob(jm, 'MinimumNumberOfWorkers', 40);
  createTask(job, @labindex, 1);
  fails(@() createTask(job, @labindex, 1), 'one task');
  assert(~isempty(regexp(evalc('submit(job)'), '40 slots together, which is more', 'once')));
  assert(job.State, 'queued');
end

function total = fail_on_lab_2(attempts)
  labSend(attempt(), mod(labindex, 3) + 1);
  if labindex == 2 && attempt() < attempts
    error('my:id', 'lab 2 gives up');
  end
  total = gplus(labReceive());
end

function check_a_failure_ends_the_group_or_restarts_it(jm)
  fails(@() on_labs(jm, @() fail_on_lab_2(9)), '3 of 3 tasks failed.*lab 2 gives up');
  assert(on_labs(jm, @() fail_on_lab_2(2), 'MaximumNumberOfRetries', 1), {6; 6; 6});
end

function got = wait_in_vain()
  got = 0;
  if labindex == 1
    got = labReceive(2);
  end
end

function check_mistakes_are_errors_and_not_deadlocks(jm)
  fails(@() on_labs(jm, @wait_in_vain), 'from lab 2, which has finished');
  fails(@() on_labs(jm, @() labReceive(4)), 'from 1 to numlabs');
  fails(@() on_labs(jm, @() labReceive(labindex)), 'itself');
end

function check_outside_a_group_there_is_one_lab(jm)
  labBarrier();
  assert({labindex, numlabs, gplus(4), labBroadcast(1, 5), labProbe()}, {1, 1, 4, 5, false});
  assert(outputs_of(createTask(createCommunicatingJob(jm, 'NumWorkersRange', 2), @numlabs, ...
                               1).Parent), {1});
end
