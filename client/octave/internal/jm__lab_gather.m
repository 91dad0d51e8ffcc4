function values = jm__lab_gather(value, root)
  % On the root, a cell with every lab's value. On the others, {}.
  values = {};
  if labindex() ~= root
    __jm__('lab_send', {value}, root, jm__lab_collective_tag());
    return;
  end
  values{root} = value;
  for lab = [1:root - 1, root + 1:numlabs()]
    values{lab} = __jm__('lab_receive', lab, jm__lab_collective_tag());
  end
end
