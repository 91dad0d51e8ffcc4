function variables = jm__variables_portable(variables)
  % A workspace, less what cannot travel. Only this package's own objects go without a word.
  for name = fieldnames(variables)'
    try
      __jm__('encode', variables.(name{1}));
    catch failure
      if isempty(strfind(failure.message, 'jmobject'))
        jm__warn('cannotTravel', 'the variable %s is left out: %s', name{1}, failure.message);
      end
      variables = rmfield(variables, name{1});
    end
  end
end
