function jm__leave()
  % At exit. A pending job's tasks, and a pool's futures, do not outlive the session.
  slots = jm__session('drafts');
  if jm__session('pool')
    slots = [slots, jm__record(jm__session('pool')).jobs];
  end
  try
    for slot = slots
      jm__job_destroy(slot);
    end
  catch failure
    jm__warn('leftBehind', 'job %d is left on the manager: %s', ...
                    jm__record(slot).id, failure.message);
  end
end
