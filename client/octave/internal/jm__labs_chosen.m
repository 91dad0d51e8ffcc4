function labs = jm__labs_chosen(range, caller)
  % The labs for `spmd (least, most)`, where `range` is a cell of both, of one for both, or of none.
  % Lab 0 is this Octave: a task has no other, unless it has a pool. It opens a pool if need be.
  range = cellfun(@(count) count_checked(count, caller), range);
  if numel(range) > 2 || (numel(range) == 2 && range(1) > range(2))
    error('jobmanager:invalid', '%s takes a number of labs, or the least and the most', caller);
  elseif isempty(range)
    range = [0, Inf];
  end
  [least, most] = deal(range(1), range(end));
  pool = jm__session('pool');
  if most == 0 || (~pool && jm__session('current_job'))
    [pool, size] = deal(0, 1);
  else
    pool = ifelse(pool > 0, pool, pool_opened(pool, least));
    size = jm__record(pool).size;
  end
  if least > size
    error('jobmanager:invalid', '%s needs %d labs, but %s', caller, least, ...
          ifelse(pool > 0, sprintf('the pool has %d workers', size), 'within a task there is one'));
  end
  labs = ifelse(pool > 0, 1:min(size, most), 0);
end

function count = count_checked(count, caller)
  if ~isequal(count, Inf)
    count = jm__checked('count', [caller '''s number of labs'], count);
  end
end

function pool = pool_opened(pool, least)
  if pool
    return;
  end
  opened = parpool();
  if opened.NumWorkers < least && isfinite(least)
    delete(opened);
    parpool(least);
  end
  pool = jm__session('pool');
end
