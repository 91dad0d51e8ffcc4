function job = createParallelJob(cluster, varargin)
  % job = createParallelJob(cluster, 'Property', value, ...)
  %
  % Makes a job whose one task runs on several workers at once, called labs. It starts when
  % MinimumNumberOfWorkers slots are free, and takes the free ones up to MaximumNumberOfWorkers.
  % When one lab fails or is lost, all end, or with retries all start again.
  %
  % See also: createJob, labindex, labSend, gop
  slot = jm__slots_of(cluster, 'cluster', 'createParallelJob', 1);
  job = jm__objects('job', jm__job_new(slot, 'spmd', varargin, true));
end
