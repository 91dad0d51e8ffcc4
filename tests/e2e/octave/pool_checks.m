function checks = pool_checks()
  checks = localfunctions();
end

function count = size_of(varargin)
  count = parpool(varargin{:}).NumWorkers;
  delete(gcp());
end

function check_the_forms_of_parpool(cluster)
  warning('off', 'jobmanager:smallerPool', 'local');
  assert([size_of([1, 9], 'SpmdEnabled', false), size_of(cluster.Profile, '1'), ...
          size_of(cluster, 9, 'IdleTimeout', Inf)], [2, 1, 2]);
  cluster.NumWorkers = 1;
  saveAsProfile(cluster, 'small');
  assert(size_of('small'), 1);
  cluster.NumWorkers = 2;
  fails(@() parpool(0), 'whole number');
  assert(matlabpool('size'), 0);
  matlabpool open 2
  assert(matlabpool('size'), 2);
  fails(@() parpool(), 'a pool already');
  assert(fetchOutputs(parfeval(@() isempty(gcp()), 1)));
  matlabpool close force
  assert(isempty(gcp('nocreate')));
end

function check_the_questions_that_programs_ask(~)
  assert(license('test', 'distrib_computing_toolbox') && ~license('test', 'Image_Toolbox'));
  assert(license(), 'GNU General Public License');
  assert({ver()([1, end]).Name}, {'Octave', ver('distcomp').Name});
  assert(~verLessThan('distcomp', '6.3') && ~verLessThan('Octave', '4'));
  assert([exist('gcp', 'file'), exist('parpool'), feature('numCores')], [2, 2, nproc()]);
end

function state = worker_state()
  global mark
  state = {mark, getenv('MARK'), pwd(), counted()};
end

function set_mark(value)
  global mark
  mark = [mark, value];
  setenv('MARK', 'set');
  cd('/');
  counted();
end

function count = counted()
  persistent n = 0;
  count = ++n;
end

function check_what_is_set_up_holds_on_later_workers(~)
  assert(numel(unique(fetchOutputs(parfevalOnAll(@getpid, 1)))), 2);
  wait(parfevalOnAll(gcp(), @set_mark, 0, 7));
  write_file('added.m', 'function y = added()', 'y = 1;');
  assert(fetchOutputs(parfeval(@added, 1)), 1);
  assert(fetchOutputs(parfevalOnAll(@worker_state, 1)), repmat({7, 'set', '/', 2}, 2, 1));
  pctRunOnAll warning off my:id
  for pid = fetchOutputs(parfevalOnAll(@getpid, 1))'
    wait(parfeval(@() kill(getpid(), 9), 0));
  end
  write_file('added.m', 'function y = added()', 'y = 22;');
  assert(fetchOutputs(parfeval(@() [worker_state(), {added(), warning('query', 'my:id').state}], 1)), ...
         {7, 'set', '/', 3, 22, 'off'});
  assert(fails(@() fetchOutputs(parfevalOnAll(@error, 0, 'my:id', 'no')), '^no').identifier, 'my:id');
end

function check_workers_may_be_cleared(~)
  fetchOutputs(parfevalOnAll(@clear, 0, 'all'));
  assert(fetchOutputs(parfeval(@plus, 1, 1, 2)), 3);
end

function check_constants(cluster)
  parpool();
  folder = tempname();
  mkdir(folder);
  large = parallel.pool.Constant(1:1e5);
  file = parallel.pool.Constant(@() fopen(tempname(folder), 'w'), @fclose);
  for i = 1:6
    futures(i) = parfeval(@(c, f) fprintf(f.Value, '%d\n', c.Value(i)), 0, large, file);
  end
  fetchOutputs(futures);
  clear('file');
  written = cellfun(@fileread, glob([folder '/*']), 'UniformOutput', false);
  assert(sort(sscanf([written{:}], '%d'))', 1:6);
  confirm_recursive_rmdir(false, 'local');
  rmdir(folder, 's');
  wait(parfeval(@isobject, 1, large));
  ticBytes(gcp());
  assert(fetchOutputs(parfeval(@() large.Value(end), 1)), large.Value(end));
  assert(tocBytes(gcp())(1) < 1e4);
  assert(jmmap(@(c) numel(c.Value), 1, {large}), {1e5});
end

function send_all(queue, values)
  for value = values
    send(queue, value);
  end
end

function note(map, value)
  map(map.Count + 1) = value;
end

function echo_once(home)
  own = parallel.pool.PollableDataQueue();
  send(home, own);
  send(home, -poll(own, Inf));
end

function check_queues(~)
  got = containers.Map('KeyType', 'double', 'ValueType', 'double');
  queue = parallel.pool.DataQueue;
  listener = afterEach(queue, @(value) note(got, value));
  wait(parfeval(@send_all, 0, queue, 1:50));
  assert([values(got){:}], 1:50);
  parfevalOnAll(@send_all, 0, queue, 0);
  while got.Count < 52
    pause(0.01);
  end
  delete(listener);
  send(queue, 1);
  assert([double(got.Count), queue.QueueLength], [52, 1]);

  home = parallel.pool.PollableDataQueue;
  [value, found] = poll(home, 0.01);
  assert({value, found}, {[], false});
  parfeval(@echo_once, 0, home);
  send(poll(home, Inf), 5);
  assert(poll(home, Inf), -5);
  fails(@() fetchOutputs(parfeval(@poll, 1, home)), 'only in the Octave that made the queue');
end

function check_what_follows_futures(~)
  futures = [parfeval(@plus, 1, 1, 1), parfeval(@plus, 1, 2, 2)];
  squares = afterEach(futures, @(x) x^2, 1);
  assert({fetchOutputs(afterAll(squares, @sum, 1)), fetchOutputs(squares)}, {20, [4; 16]});
  failed = parfeval(@error, 0, 'my:id', 'boom');
  fails(@() fetchOutputs(afterEach(failed, @disp, 0)), 'boom');
  assert(fetchOutputs(afterAll(failed, @(f) f.Error.getReport, 1, 'PassFuture', true)), 'boom');
  sleepers = [parfeval(@pause, 0, 600), parfeval(@pause, 0, 600), parfeval(@pause, 0, 600)];
  assert(gcp().Busy);
  cancelAll(gcp().FevalQueue);
  assert(unique({sleepers.State}), {'finished'});
end

function id = id_once_both_run(queue)
  own = parallel.pool.PollableDataQueue();
  poll(own); % which must leave what the other worker has said of its number
  id = getCurrentTask().ID;
  send(queue, own);
  poll(own, Inf);
end

function check_workers_are_numbered_from_1(~)
  wait([parfeval(@pi, 1), parfeval(@pi, 1)]);
  queue = parallel.pool.PollableDataQueue();
  for i = 1:2
    futures(i, 1) = parfeval(@id_once_both_run, 1, queue);
    owns{i} = poll(queue, Inf);
  end
  cellfun(@(own) send(own, []), owns);
  assert(sort(fetchOutputs(futures)), [1; 2]);
  assert(sort(fetchOutputs(parfevalOnAll(@() getCurrentTask().ID, 1))), [1; 2]);
end

function check_spmd_and_parfor_share_the_workers(~)
  parpool();
  queue = parallel.pool.PollableDataQueue();
  wait(parfevalOnAll(@set_mark, 0, 7));
  spmd
    own = getpid();
  end
  pids = parallel.pool.Constant(own);
  parfor i = 1:4
    send(queue, i);
    same(i) = pids.Value == getpid();
  end
  spmd
    mark = worker_state(){1} * (own == getpid());
  end
  assert({same, queue.QueueLength, mark{:}}, {true(1, 4), 4, 7, 7});
end

function check_attached_files(~)
  write_file('data/table.txt', '5');
  addAttachedFiles(gcp(), 'data/table.txt');
  read = @() load(getAttachedFilesFolder('table.txt'));
  assert(fetchOutputs(parfeval(read, 1)), 5);
  write_file('data/table.txt', '66');
  updateAttachedFiles(gcp());
  assert(fetchOutputs(parfeval(read, 1)), 66);
  fails(@() addAttachedFiles(gcp(), 'absent.txt'), 'neither in');
end

function check_batch_with_a_pool_and_a_folder(~)
  write_file('spread.m', 'function y = spread()', 'parfor i = 1:4', 'pids(i) = getpid();', 'end', ...
             'y = {gcp().NumWorkers, any(pids == getpid()), pwd()};');
  job = batch(@spread, 1, {}, 'Pool', 2, 'CurrentFolder', '/usr');
  wait(job);
  assert(fetchOutputs(job), {{2, false, '/usr'}});
end
