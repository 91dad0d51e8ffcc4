function jm__job_close(slot)
  % Lets go of a job's draft: the job takes no more tasks.
  job = jm__record(slot);
  if job.draft
    __jm__('draft_free', job.draft);
  end
  jm__record(slot, 'draft', 0, 'submitted', true);
  drafts = jm__session('drafts');
  jm__session('drafts', drafts(drafts ~= slot));
end
