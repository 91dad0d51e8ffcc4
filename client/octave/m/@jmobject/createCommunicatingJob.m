function job = createCommunicatingJob(cluster, varargin)
  % job = createCommunicatingJob(cluster, 'Type', 'spmd', 'NumWorkersRange', [least, most], ...)
  %
  % With the Type 'spmd', the same as createParallelJob. With 'pool', the default, the task runs
  % with a pool of one worker fewer than the most, on one machine.
  %
  % See also: createParallelJob
  slot = jm__slots_of(cluster, 'cluster', 'createCommunicatingJob', 1);
  job = jm__objects('job', jm__job_new(slot, 'pool', varargin, true));
end
