function indices = jm__layout_every(layout)
  % A cell with what jm__layout_indices gives for each lab.
  indices = arrayfun(@(lab) jm__layout_indices(layout, lab), 1:numlabs(), 'UniformOutput', false);
end
