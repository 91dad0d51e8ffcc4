function whole = jm__codist_gather(value, root)
  % The whole array on the root, and [] elsewhere; with root 0, on every lab.
  if ~strcmp(class(value), 'codistributed')
    whole = value;
    return;
  end
  array = jm__codist_fields(value);
  jm__codist_together('gather');
  if root
    parts = jm__lab_gather(array.local, root);
  else
    parts = jm__lab_exchange(array.local);
  end
  whole = [];
  if ~isempty(parts)
    whole = jm__layout_joined(array.layout, parts);
  end
end
