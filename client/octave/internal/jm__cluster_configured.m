function slot = jm__cluster_configured(name)
  % The cluster that an MDCE configuration's name stands for.
  name = jm__checked('text', 'A configuration or profile', name);
  aliases = jm__session('aliases');
  if any(strcmp(name, aliases(1, :)))
    slot = aliases{2, find(strcmp(name, aliases(1, :)), 1)};
    return;
  end
  saved = cellfun(@(each) each.name, jm__report('profiles'), 'UniformOutput', false);
  if any(strcmpi(name, {'local', 'Processes', 'Threads'}))
    name = 'local';
  elseif ~(isempty(name) || any(strcmp(name, saved)) || any(name == '/'))
    jm__notice('otherScheduler', ...
                      'there is no profile ''%s'', so the default one is used', name);
    name = '';
  end
  slot = jm__cluster_open(name);
end
