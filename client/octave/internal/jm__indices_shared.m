function [in_owned, in_wanted] = jm__indices_shared(owned, wanted)
  % Where the elements that are both owned and wanted lie in each, dimension by dimension.
  count = max(numel(owned), numel(wanted));
  owned(end + 1:count) = 1;
  wanted(end + 1:count) = 1;
  [in_owned, in_wanted] = deal(cell(1, count));
  for dim = find(~cellfun('isempty', owned) & ~cellfun('isempty', wanted))
    found = lookup(owned{dim}, wanted{dim}, 'm');
    in_wanted{dim} = find(found);
    in_owned{dim} = found(in_wanted{dim});
  end
end
