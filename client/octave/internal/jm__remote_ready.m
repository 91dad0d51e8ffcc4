function labs = jm__remote_ready(remote, name, words)
  % The labs that hold a remote value, ready for an order.
  labs = jm__remote_labs(remote, name);
  if labs(1) > 0
    jm__labs_ready(words);
    jm__remote_labs(remote, name);
  end
end
