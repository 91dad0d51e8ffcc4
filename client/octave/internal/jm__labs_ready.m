function job = jm__labs_ready(words)
  % Makes sure that the pool's labs run, with the code for these words, and gives their job.
  pool = jm__session('pool');
  if ~jm__record(pool).spmd_enabled
    error('jobmanager:invalid', 'this pool has no labs, since its SpmdEnabled is false');
  end
  % Orders are numbered with 26 bits.
  if jm__labs('job') && (~jm__pool_job_fits(pool, jm__labs('job'), words) ...
                         || jm__labs('order') > 2^25 || ~labs_answer())
    jm__labs_release(false);
  end
  if ~jm__labs('job')
    jm__labs_start(pool, words);
  end
  job = jm__labs('job');
end

% After a pause some may have left or been lost. It is better to learn that before a block starts.
function yes = labs_answer()
  yes = true;
  if time() - jm__labs('ordered_at') < min(2, jm__labs('patience') - 60)
    return;
  end
  try
    jm__labs_order(1:numel(jm__labs('tasks')), 'jm__yield', {{}}, 0);
  catch failure
    yes = false;
    if strcmp(failure.identifier, 'jobmanager:labLost')
      jm__warn('labLost', '%s', failure.message);
    elseif ~strcmp(failure.identifier, 'jobmanager:labLeft')
      rethrow(failure);
    end
  end
end
