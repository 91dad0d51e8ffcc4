function [in_local, in_indices] = jm__codist_owned(layout, indices)
  % Where the indexed elements that this lab has lie in its part, and among the indices. In a drange
  % loop it must have them all.
  owned = jm__layout_indices(layout, labindex());
  count = numel(indices);
  sizes = jm__size_folded(layout.size, numel(owned));
  [in_local, in_indices] = jm__indices_shared(owned(1:min(count, end)), indices);
  if count < numel(owned)
    [in_local{count}, in_indices{count}] = folded(owned(count:end), sizes(count:end), indices{end});
  end
  if jm__labs('in_drange') && prod(cellfun('numel', in_indices)) < prod(cellfun('numel', indices))
    error('jobmanager:invalid', ['in a loop over drange a lab can use only its own elements ' ...
                                 'of a codistributed array']);
  end
end

% For a last subscript that runs over several dimensions.
function [in_local, in_index] = folded(owned, sizes, index)
  [subscripts{1:numel(sizes)}] = ind2sub(sizes, index);
  [in_local, is_owned, stride] = deal(1, true, 1);
  for dim = 1:numel(sizes)
    found = lookup(owned{dim}, subscripts{dim}, 'm');
    is_owned = is_owned & found;
    in_local += (found - 1) * stride;
    stride *= numel(owned{dim});
  end
  in_index = find(is_owned);
  in_local = in_local(in_index);
end
