function labs = jm__remote_labs(remote, name)
  % The labs that hold a remote value. If they are gone: [], or with a name for it an error.
  labs = [];
  if remote.generation == 0
    labs = 0;
  elseif remote.generation == jm__labs('generation')
    labs = 1:numel(remote.keys);
  elseif nargin > 1 && isnan(remote.generation)
    error('jobmanager:invalid', ['%s has no values here. They stay on the labs, and only a ' ...
          'variable of its own takes them into an spmd block: gather them first'], name);
  elseif nargin > 1
    error('jobmanager:labLost', ...
          '%s has lost its values: its pool was closed, or a lab was lost', ...
          name);
  end
end
