function part = jm__codist_part(value, layout)
  % This lab's part of any array under a layout. A dimension of length 1 stays whole, to broadcast.
  if strcmp(class(value), 'codistributed')
    array = jm__codist_fields(value);
    if jm__layout_equal(array.layout, layout)
      part = array.local;
    else
      part = jm__codist_fetch(array, cellfun(@(indices) broadcast(indices, array.layout.size, ...
          layout.size), jm__layout_every(layout), 'UniformOutput', false));
    end
  elseif isscalar(value) && any(layout.size ~= 1)
    part = value;
  else
    part = value(broadcast(jm__layout_indices(layout, labindex()), size(value), layout.size){:});
  end
end

function indices = broadcast(indices, sizes, wanted_sizes)
  sizes(end + 1:numel(indices)) = 1;
  wanted_sizes(end + 1:numel(indices)) = 1;
  indices(sizes ~= wanted_sizes) = 1;
end
