function made = jm__distributed_joined(parts, dim)
  % The distributed array whose parts are a Composite's values. They stay where they are.
  lacking = find(cellfun('isempty', parts.keys), 1);
  if ~isempty(lacking)
    error('jobmanager:invalid', 'this Composite has no value on lab %d', lacking);
  end
  labs = jm__remote_ready(parts, 'this Composite', {});
  remote = jm__remote_new(labs);
  join = @(key, new_key) jm__lab_keep(new_key, jm__codist_build({jm__lab_store('get', key)}, ...
                                                                codistributor1d(dim), true));
  inputs = cellfun(@(key) {key, remote.keys{1}}, parts.keys, 'UniformOutput', false);
  made = jm__remote_wrapped(remote, jm__labs_order(labs, join, inputs, 1));
end
