function [slots, why_none] = jm__clusters_find(name, lookup)
  % The managers that answer and fit a name and a HOST[:PORT], either of which may be ''.
  % The default comes first. The personal cluster counts if it is named, or is all there is.
  name = jm__checked('text', 'Name', name);
  host = regexprep(jm__checked('text', 'LookupURL', lookup), '^\w+://|:\d+/?$', '');
  saved = jm__report('profiles');
  saved = saved(cellfun(@(each) ~isfield(each, 'error') && ~each.personal, saved));
  slots = [jm__cluster_open(''), cellfun(@(each) jm__cluster_open(each.name), saved)];
  if strcmp(name, 'local')
    slots = jm__cluster_open('local');
  elseif ~isempty(saved) || ~isempty(name)
    slots = slots(arrayfun(@(slot) ~jm__record(slot).personal, slots));
  end
  [slots, troubles] = fitting(unique(slots, 'stable'), name, host, saved);
  why_none = sprintf(['no job manager%s%s was found%s. ' ...
                      'To use one for the first time, run "jm join TOKEN"'], ...
                     regexprep(name, '(.+)', ' called ''$1'''), ...
                     regexprep(host, '(.+)', ' on $1'), ...
                     sprintf('; %s', troubles{:})(1:end * ~isempty(troubles)));
end

function [found, troubles] = fitting(slots, name, host, saved)
  [found, troubles, seen] = deal([], {}, {});
  for slot = slots
    cluster = jm__record(slot);
    profile = [saved{cellfun(@(each) strcmp(each.name, cluster.profile), saved)}];
    by_profile = isempty(name) || strcmp(name, cluster.profile);
    if ~by_profile && ~isempty(profile) && ~strcmp(name, profile.manager)
      troubles{end + 1} = sprintf('you have joined ''%s'' at %s', profile.manager, profile.address);
      continue;
    end
    try
      manager = jm__report('cluster', cluster.connection).manager;
    catch failure
      troubles{end + 1} = failure.message;
      continue;
    end
    identity = sprintf('%s %d %f', manager.host, manager.pid, manager.started_at);
    if ~(by_profile || strcmp(name, manager.name)) || ~is_on(host, manager, profile)
      troubles{end + 1} = sprintf('''%s'' is on %s', manager.name, manager.host);
    elseif ~any(strcmp(identity, seen))
      found(end + 1) = slot;
      seen{end + 1} = identity;
    end
  end
end

function yes = is_on(host, manager, profile)
  names = {manager.host, manager.address};
  if ~isempty(profile)
    names{end + 1} = profile.address;
  end
  if strcmp(manager.host, gethostname())
    names = [names, {'localhost', '127.0.0.1'}];
  end
  short = @(text) regexprep(regexprep(text, ':\d+$', ''), '^(.*?[a-zA-Z].*?)\..*', '$1');
  yes = isempty(host) || any(strcmpi(short(host), short(names)));
end
