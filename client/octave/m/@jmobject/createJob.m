function job = createJob(cluster, varargin)
  % job = createJob(cluster, 'Property', value, ...)
  %
  % Makes a pending job of independent tasks. Add them with createTask, then submit it.
  % Without a cluster, it uses the default one.
  %
  % Properties that can be set until then:
  %   FileDependencies (AttachedFiles)    files and folders to send, and put on the path
  %   PathDependencies (AdditionalPaths)  folders on the workers to put on the path
  %   JobData                             a value that tasks read through getCurrentJob
  %   RestartWorker                       start a fresh Octave for this job
  %   Timeout                             seconds for the whole job
  %   MaximumNumberOfWorkers              tasks at once
  %   Seed, Retries, Memory, GPUs...      any job option of jm
  % and at any time: Name, Tag, UserData, QueuedFcn, RunningFcn, FinishedFcn.
  %
  % See also: findResource, createTask, submit, jmmap
  slot = jm__slots_of(cluster, 'cluster', 'createJob', 1);
  job = jm__objects('job', jm__job_new(slot, 'independent', varargin, true));
end
