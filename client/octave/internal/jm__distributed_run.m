function outputs = jm__distributed_run(name, inputs, places, keys, new_keys)
  % One lab's part of jm__distributed_call. It describes each array that it keeps. Any other output
  % is the same on all labs, and lab 1 gives it, in a cell.
  if isstruct(inputs)
    inputs = jm__pool_value(inputs.stored);
  end
  for i = 1:numel(places)
    inputs{places(i)} = jm__lab_store('get', keys{i});
  end
  outputs = cell(1, numel(new_keys));
  [outputs{:}] = feval(name, inputs{:});
  for i = 1:numel(outputs)
    if strcmp(class(outputs{i}), 'codistributed')
      outputs{i} = jm__lab_keep(new_keys{i}, outputs{i});
    else
      outputs{i} = outputs(i)(labindex() == 1);
    end
  end
end
