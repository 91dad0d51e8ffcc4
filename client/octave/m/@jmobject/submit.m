function submit(jobs)
  % submit(job)
  %
  % Sends a pending job, its tasks and its files to the manager, and queues it. From then on it is
  % kept until it is destroyed, and another session can find it with findJob.
  %
  % See also: waitForState, getAllOutputArguments
  for slot = jm__slots_of(jobs, 'job', 'submit')
    jm__job_submit(slot, false);
  end
end
