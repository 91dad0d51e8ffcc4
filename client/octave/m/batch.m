function job = batch(varargin)
  % job = batch(F, N, {a, b, ...}, 'Option', value, ...)
  % job = batch('script', 'Option', value, ...)
  % job = batch(cluster, ...)
  %
  % Submits a job of one task: a function for N outputs, or a script or statement. A script gets a
  % copy of your variables, or of the struct that the option Workspace gives.
  % Then use wait(job), diary(job), and fetchOutputs(job) or for a script load(job).
  %
  % Options: Profile, Workspace, CaptureDiary, CurrentFolder, any property of a job, and Pool: the
  % size of a pool for the job's parfor and spmd, which is on one machine.
  %
  % See also: parcluster, parfeval, fetchOutputs
  chosen = {};
  if nargin > 0 && isa(varargin{1}, 'jmobject')
    [chosen, varargin] = deal({'Cluster'; varargin{1}}, varargin(2:end));
  end
  if isempty(varargin)
    print_usage();
  end
  is_script = ischar(varargin{1}) && (isscalar(varargin) || ischar(varargin{2}));
  given = ifelse(is_script, 1, 2 + (numel(varargin) > 2 && iscell(varargin{3})));
  if given > numel(varargin)
    error('jobmanager:invalid', 'batch takes a function with its number of outputs');
  end
  [cluster, options] = jm__cluster_chosen([jm__pairs(varargin(given + 1:end)), chosen]);
  [workspace, options] = jm__pairs_take(options, {'Workspace'}, []);
  [captures, options] = jm__pairs_take(options, {'CaptureDiary'}, true);
  [folder, options] = jm__pairs_take(options, {'CurrentFolder', 'CurrentDirectory'}, '.');
  folder = make_absolute_filename(tilde_expand(jm__checked('text', 'CurrentFolder', folder)));
  [helpers, options] = jm__pairs_take(options, {'Pool', 'Matlabpool'}, 0);
  type = 'independent';
  if ~isequal(helpers, 0)
    type = 'pool';
    options(:, end + 1) = {'NumWorkersRange'; jm__checked('count', 'Pool', max(helpers)) + 1};
  end
  [call, words] = deal([varargin(1:given), {{}}](1:3 - is_script), {});
  if is_script
    if ~isstruct(workspace) && any(strcmp({dbstack(1).name}, 'subsref>method_call'))
      error('jobmanager:invalid', ...
            'cluster.batch cannot see your variables: write batch(cluster, ...)');
    elseif ~isstruct(workspace)
      workspace = struct();
      for name = evalin('caller', 'who()')(:)'
        workspace.(name{1}) = evalin('caller', name{1});
      end
    end
    words = {regexprep(varargin{1}, '^(\w+)\.m$', '$1')};
    call = {'jm__script_run', 1, {words{1}, jm__variables_portable(workspace)}};
  end
  slot = jm__job_new(cluster, type, options(:)', false);
  job = jm__objects('job', slot);
  try
    jm__record(slot, 'words', words, ...
               'current_folder', ifelse(is_same_file(folder, pwd()), '', folder));
    createTask(job, call{1:2}, call(3), 'CaptureDiary', captures);
    submit(job);
  catch failure
    destroy(job);
    rethrow(failure);
  end
end
