function scheme = getCodistributor(array)
  % codistributor = getCodistributor(C)
  %
  % How a codistributed array is dealt among the labs, with its size.
  %
  % See also: codistributor, redistribute
  layout = jm__codist_given(array, 'getCodistributor').layout;
  if layout.dim
    scheme = codistributor1d(layout.dim, layout.partition, layout.size);
  else
    scheme = codistributor2dbc(size(layout.grid), layout.block, ...
                               ifelse(issorted(layout.grid'(:)), 'row', 'col'), layout.size);
  end
end
