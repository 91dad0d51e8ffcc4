function job = jm__job_loaded(slot)
  % A job's record, with what another session gave the job. Anyone else's job, or one that is not
  % Octave's, stays not `loaded`, with default values.
  job = jm__job_living(slot);
  if job.loaded
    return;
  end
  try
    setup = __jm__('decode', __jm__('job_data', job.connection, job.id));
  catch failure
    if any(strcmp(failure.identifier, {'jobmanager:invalid', 'jobmanager:malformed', ...
                                       'jobmanager:forbidden'}))
      return;
    end
    rethrow(failure);
  end
  jm__job_adopt(slot, setup);
  job = jm__record(slot);
end
