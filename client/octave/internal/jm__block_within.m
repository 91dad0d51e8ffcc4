function yes = jm__block_within(block, nodes, outer)
  % Whether each of these nodes of a block is one of the `outer` nodes, or lies in one.
  at = block.first(nodes)(:)';
  yes = any(block.first(outer)(:) <= at & at <= block.last(outer)(:), 1)(1:numel(at));
end
