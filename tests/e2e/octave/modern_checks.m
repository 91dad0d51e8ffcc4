function checks = modern_checks()
  checks = localfunctions();
end

function check_todays_names(cluster)
  write_file('near.m', 'function y = near()', 'y = 4;');
  job = createJob(cluster, 'AttachedFiles', {'near.m'}, 'AdditionalPaths', {'/nowhere'}, ...
                  'NumWorkersRange', [1, 2]);
  task = createTask(job, @() disp(near()), 0, {}, 'CaptureDiary', true);
  fails(@() fetchOutputs(job), 'is pending');
  submit(job);
  wait(job);
  assert({fetchOutputs(job), task.Diary, cluster.NumWorkers}, {cell(1, 0), "4\n", 2});
  delete(job);
  assert(isempty(cluster.Jobs));
end

function check_batch_of_a_function(cluster)
  jobs = [batch(@max, 2, {[3, 8]}), batch(cluster, 'numel', 1, {{1, 2}}, 'Name', 'named'), ...
          cluster.batch(@pi, 1)];
  wait(jobs);
  assert(arrayfun(@fetchOutputs, jobs, 'UniformOutput', false), {{8, 2}, {2}, {pi}});
end

function check_batch_of_a_script(cluster)
  write_file('tripled.m', 'function y = tripled(x)', 'y = 3 * x;');
  write_file('my_script.m', 'y = tripled(x);', 'disp(y)');
  x = 5;
  job = batch('my_script');
  other = batch(cluster, 'z = x + 1;', 'Workspace', struct('x', 1));
  wait([job, other]);
  load(job, 'y');
  assert({y, evalc('diary(job)'), load(other)}, {15, "15\n", struct('x', 1, 'z', 2)});
end

function check_batch_of_a_script_among_varargin(~, varargin)
  x = 5;
  job = batch('y = x + numel(varargin);');
  wait(job);
  assert(load(job, 'y'), struct('y', 5));
end

function check_futures(~)
  futures(1:4) = parallel.FevalFuture;
  for i = 1:4
    futures(i) = parfeval(@(x) deal(x, -x), 2, i);
  end
  got = [];
  for i = 1:4
    [index, value, negative] = fetchNext(futures);
    got(index, :) = [value, negative];
  end
  assert(got, [1:4; -1:-1:-4]');
  assert({[futures.Read], [futures.ID]}, {true(1, 4), 1:4});
  fails(@() fetchNext(futures), 'have been read');
  assert(fetchOutputs(futures), (1:4)');
  assert(fetchOutputs(futures(1:2), 'UniformOutput', false), {1; 2});
  assert(numel(findJob(parcluster())), 1);
  some = parallel.FevalFuture.empty(0, 1);
  some(end + 1) = futures(4);
  kept.futures(3) = futures(3);
  kept.futures(1) = parallel.FevalFuture;
  fails(@() wait(kept.futures), 'never assigned');
  kept.futures(1:2) = [];
  assert(fetchOutputs([some, kept.futures]), [4; 3]);
end

function check_futures_that_wait_fail_or_are_cancelled(cluster)
  pool = parpool(cluster, 2);
  futures = [parfeval(pool, @pause, 0, 600), pool.parfeval(@error, 0, 'my:id', 'no'), ...
             parfeval(@disp, 0, 7)];
  wait(futures(2:3));
  assert(fails(@() fetchNext(futures(1:2)), '^no').identifier, 'my:id');
  assert(fetchNext(futures), 3);
  assert({fetchNext(futures, 0.05), futures(3).Diary, futures(2).Error.message}, {[], "7\n", 'no'});
  cancel(futures(1));
  assert(futures(1).State, 'finished');
  fails(@() fetchOutputs(futures(1)), 'cancelled');
  delete(pool);
  assert(isempty(gcp('nocreate')) && isempty(findJob(cluster)));
end

function check_futures_run_the_code_of_their_time(~)
  for version = 1:2
    write_file('versioned.m', 'function y = versioned()', sprintf('y = %d;', version));
    futures(version) = parfeval('versioned', 1);
  end
  assert(fetchOutputs(futures), [1; 2]);
end

function check_messages(cluster)
  job = createJob(cluster);
  createTask(job, @() jmsend({jmreceive(), jmreceive(), jmreceive(0)}), 0);
  fails(@() jmsend(job, 1), 'submit it first');
  submit(job);
  jmsend(job, int8(5), 'Task', 1);
  assert(system(sprintf('jm send %d --task 1 --tag 2 hello', job.ID)), 0);
  [value, task] = jmreceive(job);
  assert({value, task, jmreceive(job)}, {{int8(5), 'hello', []}, 1, []});
  fails(@() jmreceive(), 'takes a job first');
end

function talk(queue, other)
  own = parallel.pool.PollableDataQueue();
  jmsend('text');
  send(queue, own);
  poll(own, Inf);
  jmsend({jmreceive(0), jmreceive(0)});
  send(other, 2);
end

function check_messages_and_queues_take_nothing_from_each_other(cluster)
  [queue, other] = deal(parallel.pool.PollableDataQueue(), parallel.pool.PollableDataQueue());
  job = createJob(cluster);
  createTask(job, @talk, 0, {queue, other});
  submit(job);
  own = poll(queue, Inf);
  jmsend(job, 7, 'Task', 1);
  send(own, []);
  assert({jmreceive(job), jmreceive(job), jmreceive(job)}, {'text', {'text', 7}, []});
  assert(poll(other), 2);
end

function check_another_client_takes_messages_and_leaves_a_queues_values(cluster)
  queue = parallel.pool.PollableDataQueue();
  job = createJob(cluster);
  createTask(job, @send, 0, {queue, 5});
  submit(job);
  assert(system(sprintf('jm wait %d 2>/dev/null', job.ID)), 0);
  [status, ~] = system(sprintf('jm receive %d 2>&1', job.ID));
  assert({status, poll(queue, 60)}, {1, 5});
end

function check_a_name_keeps_its_letters(cluster)
  long = [repmat('é', 1, 29), 'a'];
  for names = {'café', [long 'é']; 'café', long}
    job = createJob(cluster, 'Name', names{1});
    [~, shown] = system(sprintf('jm status --json %d', job.ID));
    assert({job.Name; jsondecode(shown).name}, names);
  end
  createJob(cluster, 'Name', repmat(['caf', char(233)], 1, 20)); % Latin-1 is no error
end
