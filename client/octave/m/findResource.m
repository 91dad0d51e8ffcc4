function found = findResource(what, varargin)
  % jm = findResource('scheduler', 'Type', 'jobmanager', 'Name', name, 'LookupURL', host)
  % jm = findResource('scheduler', 'Type', 'local')
  % jm = findResource('scheduler', 'Configuration', profile)
  % jm = findResource('jobmanager', ...)
  % workers = findResource('worker', ...)
  %
  % Finds job managers among those that you have joined with "jm join". With no name it gives all
  % that answer, the default first, and names any others on the network. If none fits, it warns and
  % gives an empty array. 'local' is your personal cluster, which starts by itself. Another
  % scheduler's type or configuration stands for the default profile.
  %
  %   job = createJob(jm);
  %   createTask(job, @max, 1, {{1, 2}, {4, 3}});
  %   submit(job);  waitForState(job);
  %   results = getAllOutputArguments(job);  destroy(job);
  %
  % See also: parcluster, createJob, createTask, jmmap
  if nargin == 0
    found = parcluster();
    return;
  elseif ~any(strcmpi(what, {'scheduler', 'jobmanager', 'worker'}))
    error('jobmanager:invalid', ...
          'findResource finds a ''scheduler'', a ''jobmanager'' or a ''worker''');
  end
  [type, rest] = jm__pairs_take(jm__pairs(varargin), {'Type'}, 'jobmanager');
  [configuration, rest] = jm__pairs_take(rest, {'Configuration', 'Profile'}, '');
  [host, rest] = jm__pairs_take(rest, {'LookupURL'}, '');
  if strcmpi(what, 'worker')
    found = jm__matching(workers(managers('', host)), rest(:)');
    return;
  end
  [name, rest] = jm__pairs_take(rest, {'Name'}, '');
  if strcmpi(type, 'local')
    slots = jm__cluster_open('local');
  elseif ~any(strcmpi(type, {'jobmanager', 'MJS'}))
    jm__notice('otherScheduler', 'the scheduler type ''%s'' stands for the default profile', type);
    slots = jm__cluster_open('');
  elseif ~isempty(configuration) && isempty(name)
    slots = jm__cluster_configured(configuration);
  else
    slots = managers(name, host);
    if isempty(name) && isempty(host)
      mention_strangers(slots);
    end
  end
  found = jm__objects('cluster', slots);
  % What can be set is set, as for other schedulers; the rest must match.
  for pair = rest
    if isempty(jm__property_find('cluster', pair{1}).set)
      found = jm__matching(found, pair');
    else
      set(found, pair{:});
    end
  end
end

function slots = managers(name, host)
  [slots, why_none] = jm__clusters_find(name, host);
  if isempty(slots)
    jm__warn('notFound', '%s', why_none);
  end
end

% A manager on the network cannot be used without an invitation, so it is only named.
function mention_strangers(slots)
  try
    answered = jm__report('managers', 0.3);
  catch
    return; % this host has no network to ask
  end
  known = get(jm__objects('cluster', slots), {'Name'});
  for each = answered
    if isempty(each{1}.profile) && ~any(strcmp(each{1}.name, known))
      seen = sprintf('the manager ''%s'' is on %s', each{1}.name, each{1}.host);
      jm__warn('notJoined', '%s: to use it, ask its admin for a token and run "jm join TOKEN"', ...
               regexprep(seen, '\p{C}', '?'));
    end
  end
end

function found = workers(clusters)
  slots = [];
  for each = get(jm__objects('cluster', clusters), {'IdleWorkers', 'BusyWorkers'})'(:)'
    slots = [slots, jm__slots_of(each{1}, 'worker', 'findResource')];
  end
  found = jm__objects('worker', slots);
end
