function slot = jm__pool_job(pool_slot, words)
  % The pool's open job, if its runners have the present code for these words. Otherwise a new one,
  % which is not yet on the manager.
  pool = jm__record(pool_slot);
  settings = {'AttachedFiles', jm__own_value(pool_slot, 'AttachedFiles', {}), ...
              'AdditionalPaths', jm__own_value(pool_slot, 'AdditionalPaths', {}), ...
              'MaximumNumberOfWorkers', pool.size, 'Name', 'parfeval'};
  context = {settings, pwd(), path()};
  earlier = 0;
  if ~isempty(pool.jobs)
    slot = pool.jobs(end);
    job = jm__record(slot);
    if job.draft && job.submitted && isequal(context, pool.context) && has_code(job, words)
      return;
    end
    % So that calls to two functions in turn settle on one job.
    words = union(words, job.words(1:min(end, 1000)));
    earlier = job.earlier_futures + job.futures;
    if job.draft && job.submitted
      __jm__('draft_send', job.draft, true);
      jm__job_close(slot);
    end
  end
  slot = jm__job_new(pool.cluster, 'independent', settings, false);
  jm__record(slot, 'words', words(:)', 'earlier_futures', earlier, 'futures', 0);
  jm__record(pool_slot, 'jobs', [pool.jobs, slot], 'context', context);
end

function yes = has_code(job, words)
  needed = jm__code_collect(words, jm__dependencies_resolve(job.values), true);
  [found, at] = ismember({needed.origin}, {job.code.origin});
  yes = isempty(needed) || (all(found) && isequal({needed.bytes}, {job.code(at).bytes}));
end
