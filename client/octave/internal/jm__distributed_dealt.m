function made = jm__distributed_dealt(whole)
  % The distributed array of a plain one. Each lab is sent only its own part.
  labs = jm__labs_chosen({}, 'distributed');
  if labs(1) > 0
    jm__labs_ready(jm__value_words({whole}));
  end
  layout = jm__layout_1d(size(whole));
  layout.partition = jm__partition(sum(layout.partition), numel(labs));
  remote = jm__remote_new(labs);
  inputs = cell(size(labs));
  for lab = 1:numel(labs)
    part = whole(jm__layout_indices(layout, lab){:});
    inputs{lab} = {remote.keys{1}, jm__codist_made(part, layout, ~iscomplex(whole))};
  end
  made = jm__remote_wrapped(remote, jm__labs_order(labs, 'jm__lab_keep', inputs, 1));
end
