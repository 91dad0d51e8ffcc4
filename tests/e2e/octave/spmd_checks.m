function checks = spmd_checks()
  % The worker has three slots.
  checks = localfunctions();
end

function doubled = twice(value)
  doubled = 2 * value;
end

function check_variables_stay_on_the_labs(~)
  offset = 10;
  spmd
    own = twice(labindex) + offset;
    if labindex == 2
      only = struct('text', 'two');
    end
  end
  assert({class(own), gcp().NumWorkers, size(own), own{end}, offset}, ...
         {'Composite', 3, [1, 3], 16, 10});
  assert({[own{:}], own(2), own([3, 1]), gather(own)}, ...
         {[12, 14, 16], {14}, {16, 12}, {12; 14; 16}});
  assert({only{2}.text, exist(only), exist(only, 2)}, {'two', [false, true, false], true});
  fails(@() only{1}, 'no value on lab 1');
  fails(@() own{4}, 'labs 1 to 3');
  code_fails('if own, end', 'logical cannot take a Composite');

  before = own;
  own{1} = 0;
  made = Composite();
  made(:) = {1, 2, 3};
  made{3}(2) = 4;
  spmd
    own += sum(made);
    total = spmdPlus(own + before);
  end
  assert({[own{:}], [before{:}], total{1}}, {[1, 16, 23], [12, 14, 16], 82});

  spmd (2)
    pair = spmdCat(spmdIndex);
  end
  spmd
    pair(end + 1) = spmdSize;
  end
  spmd (1, 8)
    most = numlabs;
  end
  spmd (0)
    here = getpid();
  end
  assert({pair(:), numel(most), here(:)}, {{[1, 2, 2]; [1, 2, 2]}, 3, {getpid()}});
  code_fails('spmd (4), x = 1; end', 'needs 4 labs, but the pool has 3');
  code_fails('spmd (3), x = pair; end', '''pair'' is on 2 labs');

  spmd
    right = mod(spmdIndex, spmdSize) + 1;
    ring = spmdSendReceive(right, mod(spmdIndex - 2, spmdSize) + 1, spmdIndex);
    spmdSend('unread', right);
    long = spmdBroadcast(1, 1:4e5);
    largest = spmdReduce(@max, ring);
    inner = nested();
  end
  spmd
    spmdBarrier();
    stale = spmdProbe();
  end
  assert({[ring{:}], long{3}, largest{2}, inner{3}, [stale{:}]}, ...
         {[3, 1, 2], 1:4e5, 3, 1, false(1, 3)});

  delete(gcp());
  fails(@() own{1}, 'its pool was closed');
  parpool(1);
  spmd
    own = numlabs;
  end
  assert(own(:), {1});
end

function count = nested()
  spmd
    inner = gplus(numlabs);
  end
  count = inner{1};
end

function chatter()
  spmd
    printf('from %d\nand more\n', labindex);
  end
end

function line = fail_on_lab_2(kept)
  spmd
    if labindex == 1
      kept = labReceive(2);
    elseif labindex == 2
      error('my:id', 'lab 2 gives up');
    end
    while true
    end
  end
end

function check_output_and_errors_reach_the_client(~)
  spmd
    kept = labindex;
  end
  assert(evalc('chatter()'), sprintf('Lab %d:\n  from %d\n  and more\n', repelem(1:3, 2)));
  failure = fails(@() fail_on_lab_2(kept), '^lab 2: lab 2 gives up \(.*spmd_checks.m, line \d+\)');
  lines = strsplit(fileread(failure.stack(1).file), "\n", 'CollapseDelimiters', false);
  assert({failure.identifier, strtrim(lines{failure.stack(1).line})(1:11)}, ...
         {'my:id', 'error(''my:i'});
  code_fails('spmd, labReceive(mod(labindex, 3) + 1); end', 'lab 3 waits for a message from lab 1');
  code_fails('spmd, if labindex == 1, gplus(1); end, end', 'lab 2, which has finished');
  assert([kept{:}], 1:3);
end

function check_labs_and_other_work_take_turns(cluster)
  spmd
    rand('state', labindex);
    stream = fopen('/dev/null');
    own = {labindex, getpid()};
  end
  squares = zeros(1, 6);
  parfor i = 1:6
    squares(i) = i^2;
  end
  assert({squares, own{2}{1}}, {(1:6).^2, 2});
  spmd
    same = {own{1} == labindex, own{2} == getpid(), fclose(stream) == 0, rand()};
  end
  rand('state', 3);
  assert(same{3}, {true, true, true, rand()});
  assert(fetchOutputs(parfeval(@twice, 1, 4)), 8);
  assert(jmmap(@twice, 1, {4}), {8});

  % Other variables make other Octaves.
  setenv('SPMD_CHECK', 'set');
  set(gcp(), 'EnvironmentVariables', {'SPMD_CHECK'});
  spmd
    moved = {own{1} == labindex, own{2} == getpid(), getenv('SPMD_CHECK')};
  end
  assert(moved(:), repmat({{true, false, 'set'}}, 3, 1));

  wait(parfeval(@twice, 1, 4));
  delete(gcp());
  fails(@() own{1}, 'its pool was closed');
end

function check_queues_and_constants_work_on_labs(~)
  to_client = parallel.pool.PollableDataQueue();
  spmd
    own = parallel.pool.PollableDataQueue();
    send(to_client, labindex);
    tens = 10 * labindex;
  end
  assert(sort([poll(to_client), poll(to_client), poll(to_client)]), 1:3);
  send(own{2}, 'for 2');
  constant = parallel.pool.Constant(tens);
  spmd
    got = {poll(own, 60 * (labindex == 2)), constant.Value, getCurrentTask().ID};
  end
  assert(vertcat(got{:}), {[], 10, 1; 'for 2', 20, 2; [], 30, 3});
end

function job = labs_job(cluster)
  job = findJob(cluster, 'Name', 'parpool')(end);
end

function check_idle_labs_leave_and_come_back(cluster)
  parpool(2, 'IdleTimeout', 0.001);
  spmd
    own = labindex;
  end
  wait(labs_job(cluster));
  spmd
    own += 10;
  end
  assert([own{:}], [11, 12]);
end

function check_a_lost_lab_is_an_error_and_the_pool_goes_on(~)
  spmd
    kept = labindex;
  end
  failure = code_fails('spmd, if labindex == 2, kill(getpid(), 9); end, gplus(1); end', ...
                  'values are lost: lab 2: .*SIGKILL');
  assert(failure.identifier, 'jobmanager:labLost');
  fails(@() kept{1}, 'a lab was lost');
  spmd
    kept = gplus(1);
  end
  assert(kept{3}, 3);
end
