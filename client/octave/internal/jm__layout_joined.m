function whole = jm__layout_joined(layout, parts)
  % The array of which these are the labs' parts.
  whole = resize(parts{1}([]), layout.size);
  for lab = find(~cellfun('isempty', parts))
    whole(jm__layout_indices(layout, lab){:}) = parts{lab};
  end
end
