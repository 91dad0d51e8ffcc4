function described = jm__spmd_run(place, text, variables, keys, names, new_keys)
  % One lab's part of an spmd block. It keeps the variables of these names, and describes each.
  if ~isstruct(variables)
    variables = jm__pool_value(variables);
  end
  for [by_lab, name] = keys
    try
      variables.(name) = jm__lab_store('get', by_lab{labindex()});
    catch failure
      % It may have none on this lab, or have lost one that the block assigns anew.
      if ~isempty(by_lab{labindex()}) && ~any(strcmp(name, names))
        rethrow(failure);
      end
    end
  end
  jm__labs('made_scalar', false);
  [variables, failure] = jm__block_run(place, text, variables, names);
  if ~isempty(failure)
    rethrow(failure);
  end
  described = cell(1, numel(names));
  for i = find(isfield(variables, names(:)'))
    described{i} = jm__lab_keep(new_keys{i}, variables.(names{i}));
  end
end
