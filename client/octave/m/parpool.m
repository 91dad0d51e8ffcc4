function pool = parpool(varargin)
  % pool = parpool()
  % pool = parpool(size)
  % pool = parpool(cluster_or_profile, size, 'Property', value, ...)
  %
  % Opens the pool on which parfor, spmd and parfeval run. The size is a number or [least, most],
  % and by default the cluster's NumWorkers. The pool takes slots only while it has work.
  % delete(pool) cancels its futures.
  %
  % Properties: AttachedFiles, AdditionalPaths, EnvironmentVariables, SpmdEnabled.
  %
  % See also: gcp, parfeval, parfevalOnAll, parallel.pool.Constant, parallel.pool.DataQueue
  if jm__session('pool')
    error('parallel:convenience:ConnectionOpen', ...
          'there is a pool already: use gcp(), or delete(gcp()) first');
  elseif ~isempty(jm__session('served_pool'))
    error('jobmanager:invalid', 'a pool''s worker cannot open a pool');
  end
  [cluster, range, properties] = arguments_split(varargin);
  cluster = jm__cluster_chosen({'Cluster'; cluster});
  [least, most] = size_choose(cluster, range);
  slot = jm__record(0, struct( ...
      'kind', 'pool', 'cluster', cluster, 'least', least, 'size', most, 'spmd_enabled', true, ...
      'own', struct(), 'has_labs', false, 'traffic', [], ...
      'jobs', [], 'open', 0, ...                       % its jobs, and the one that takes calls
      'calls', 0, ...                                  % how many the others took
      'version', 0, ...                                % of its properties and steps
      'steps', {{}}, 'step_words', {{}}, ...           % the calls that are for all workers
      'step_inputs', {{}}, 'cleanups', {{}}, ...       % Constants that they use, or must end
      'generation', 0, ...                             % of its Octaves...
      'code', [], 'words', {{}}, 'folders', {{}}));    % ...and what they have been given
  pool = jm__objects('pool', slot);
  set(pool, properties{:});
  jm__session('pool', slot);
  try
    workers_start(slot);
  catch failure
    jm__pool_close(slot);
    rethrow(failure);
  end
end

% On the slots that are free, so that the first loop need not wait for Octave to start.
function workers_start(slot)
  job = jm__pool_labs(slot, {}, [1, jm__record(slot).size], 'jm__yield', 0, {});
  if __jm__('wait', jm__record(job).connection, jm__record(job).id, 2).ended ...
     || strcmp(jm__job_state(job), 'queued')
    jm__job_destroy(job);
  end
end

function [cluster, range, rest] = arguments_split(rest)
  [cluster, range] = deal('', []);
  names = [jm__property_table('pool').names];
  if ~isempty(rest) && ~is_size(rest{1}) && ~any(strcmpi(rest(1), names))
    [cluster, rest] = deal(rest{1}, rest(2:end));
  end
  if ~isempty(rest) && is_size(rest{1})
    [range, rest] = deal(rest{1}, rest(2:end));
  end
  if ischar(range)
    range = str2double(range);
  end
end

% "parpool local 4" gives the size as text.
function yes = is_size(value)
  yes = isnumeric(value) || (ischar(value) && ~isempty(value) && all(isdigit(value)));
end

% The personal cluster starts labs on more slots than it has, and a lab's cluster does not.
function [least, most] = size_choose(cluster, range)
  usual = max(get(jm__objects('cluster', cluster), 'NumWorkers'), 1);
  if isempty(range)
    range = [1, usual];
  elseif numel(range) > 2 || range(1) > range(end)
    error('jobmanager:invalid', 'a pool''s size must be a number, or [least, most]');
  end
  least = jm__checked('workers', 'A pool''s size', range(1));
  most = jm__checked('workers', 'A pool''s size', range(end));
  most = max(min(most, usual), ifelse(isinf(least), 1, least));
  slots = sum(cellfun(@(each) each.slots, jm__cluster_report(cluster).workers));
  if ~jm__record(cluster).personal && slots > 0 && most > slots
    jm__warn('smallerPool', 'the cluster has %d slots, so the pool has that many workers', slots);
    most = slots;
  end
  least = min(least, most);
end
