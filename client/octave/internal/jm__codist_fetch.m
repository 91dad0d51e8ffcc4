function block = jm__codist_fetch(array, wanted)
  % Gives each lab array(wanted{lab}{:}). Every lab knows all that is wanted, so each sends just
  % what another lacks.
  jm__codist_together('moving elements');
  own = labindex();
  owned = jm__layout_every(array.layout);
  pieces = cell(1, numlabs());
  for lab = 1:numlabs()
    pieces{lab} = array.local(jm__indices_shared(owned{own}, wanted{lab}){:});
  end
  receivers = find(~cellfun('isempty', pieces) & (1:numlabs()) ~= own);
  if ~isempty(receivers)
    __jm__('lab_send', pieces(receivers), receivers, jm__lab_collective_tag());
  end
  block = resize(array.local([]), cellfun('numel', wanted{own}));
  for lab = 1:numlabs()
    [~, places] = jm__indices_shared(owned{lab}, wanted{own});
    if any(cellfun('isempty', places))
      continue;
    elseif lab == own
      block(places{:}) = pieces{own};
    else
      block(places{:}) = __jm__('lab_receive', lab, jm__lab_collective_tag());
    end
  end
end
