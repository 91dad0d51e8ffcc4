function slot = jm__job_new(cluster, type, properties, needs_id)
  % A pending job. Its tasks and properties stay here until it is submitted; with `needs_id` an
  % empty job on the manager holds its place.
  job = jm__job_record(cluster, 0);
  job.type = type;
  job.created = time();
  job.submitted = false;
  job.draft = __jm__('draft_new');
  slot = jm__record(0, job);
  if ~jm__session('leaves')
    jm__session('leaves', true);
    atexit('jm__leave');
  end
  jm__session('drafts', [jm__session('drafts'), slot]);
  try
    set(jm__objects('job', slot), properties{:});
    if needs_id
      job = jm__record(slot);
      options = {'name', jm__job_label(job); 'hold', 'true'}';
      id = __jm__('draft_open', job.draft, job.connection, options, {'octave-cli'}, uint8([]), ...
                  true, 0, false, uint8([]), true, {});
      jm__job_identify(slot, id);
    end
  catch failure
    jm__job_destroy(slot);
    rethrow(failure);
  end
end
