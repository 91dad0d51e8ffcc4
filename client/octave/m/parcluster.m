function cluster = parcluster(profile, varargin)
  % cluster = parcluster()
  % cluster = parcluster(profile, 'Property', value, ...)
  %
  % The cluster of a profile that "jm join" saved. 'local' is your personal cluster, which starts
  % by itself, and is the default until you join another.
  %
  % See also: findResource, createJob, batch
  if nargin == 0
    profile = '';
  end
  cluster = jm__objects('cluster', jm__cluster_configured(profile));
  set(cluster, varargin{:});
end
