function values = jm__remote_read(remote, name, chosen)
  % A cell with the values on the chosen labs, which rise. Released labs are not started for it.
  if jm__remote_labs(remote, name)(1) > 0 && ~jm__labs('job')
    values = cellfun(@saved_value, jm__labs_saved(chosen), remote.keys(chosen), ...
                     'UniformOutput', false);
    return;
  end
  labs = jm__remote_ready(remote, name, {});
  inputs = cellfun(@(key) {'get', key}, remote.keys(chosen), 'UniformOutput', false);
  values = jm__labs_order(labs(chosen), 'jm__lab_store', inputs, 1);
end

function value = saved_value(saved, key)
  if isfield(saved.refusals, key)
    error('jobmanager:invalid', '%s', saved.refusals.(key));
  end
  value = __jm__('decode', saved.bytes.(key));
end
