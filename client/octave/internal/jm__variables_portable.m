function variables = jm__variables_portable(variables)
  % A workspace, less what cannot travel, and jobs and the like, which mean nothing elsewhere.
  for name = fieldnames(variables)'
    if isa(variables.(name{1}), 'jmobject')
      variables = rmfield(variables, name{1});
      continue;
    end
    try
      __jm__('encode', variables.(name{1}));
    catch failure
      jm__warn('cannotTravel', 'the variable %s is left out: %s', name{1}, failure.message);
      variables = rmfield(variables, name{1});
    end
  end
end
