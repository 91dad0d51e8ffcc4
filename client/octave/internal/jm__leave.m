function jm__leave()
  % At exit. A pending job's tasks, and a pool's futures, do not outlive the session.
  try
    if jm__session('pool')
      jm__pool_close(jm__session('pool'));
    end
    for slot = jm__session('drafts')(:)'
      jm__job_destroy(slot);
    end
  catch failure
    jm__warn('leftBehind', 'a job is left on the manager: %s', getReport(failure));
  end
end
