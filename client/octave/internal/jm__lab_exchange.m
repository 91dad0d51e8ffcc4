function values = jm__lab_exchange(value)
  % On every lab, a cell with every lab's value.
  [own, count] = __jm__('lab_place');
  others = [1:own - 1, own + 1:count];
  values = cell(1, count);
  values{own} = value;
  if count > 1
    __jm__('lab_send', {value}, others, jm__lab_collective_tag());
  end
  for lab = others
    values{lab} = __jm__('lab_receive', lab, jm__lab_collective_tag());
  end
end
