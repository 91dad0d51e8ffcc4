function jm__labs_lost(job)
  % Raises the error for labs whose job has ended without their values. The next block has new ones.
  __jm__('labs_disconnect');
  jm__record(jm__session('pool'), 'has_labs', false);
  jm__labs('job', 0);
  jm__labs('released', 0);
  jm__labs('generation', jm__labs('generation') + 1);
  cause = jm__labs_cause(job, jm__labs('tasks'));
  jm__job_destroy(job);
  error('jobmanager:labLost', 'the labs have ended, and their values are lost: %s', cause);
end
