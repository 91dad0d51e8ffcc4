function remote = jm__remote_write(remote, name, chosen, values)
  % Gives the chosen labs new values. Other copies of `remote` keep the old ones.
  labs = jm__remote_ready(remote, name, jm__value_words(values))(chosen);
  fresh = jm__remote_new(labs);
  inputs = cellfun(@(value) {'put', fresh.keys{1}, value}, values, 'UniformOutput', false);
  jm__labs_order(labs, 'jm__lab_store', inputs, 1);
  remote.keys(chosen) = fresh.keys;
  remote.guards(chosen) = fresh.guards;
end
