function index = jm__worker_index()
  % On a pool's worker, a number from 1 that no other worker of the job has; elsewhere 1.
  % Each that wants one says in the job's mailbox which it had before, and the order there decides.
  persistent job = 0;
  persistent held = 0;
  mlock();
  if isempty(jm__session('served_pool'))
    held = 1;
  elseif numlabs() > 1 && ~jm__record(jm__session('current_job')).is_for_all
    held = labindex();
  elseif job ~= jm__record(jm__session('current_job')).id
    held = claim(jm__record(jm__session('current_job')).id, held);
    job = jm__record(jm__session('current_job')).id;
  end
  index = held;
end

function index = claim(job, before)
  id = jm__new_id();
  __jm__('queue_post', 0, job, 0, true, {id, before});
  [taken, found] = deal([], {''});
  while ~strcmp(found{1}, id)
    found = __jm__('claim_receive');
    index = found{2};
    if ~index || any(taken == index)
      index = setdiff(1:numel(taken) + 1, taken)(1);
    end
    taken(end + 1) = index;
  end
end
