function result = redistribute(array, scheme)
  % D = redistribute(C)
  % D = redistribute(C, codistributor)
  %
  % The same codistributed array, dealt among the labs in another way, or in the default one.
  %
  % See also: codistributor, getCodistributor
  if nargin < 2
    scheme = codistributor1d();
  end
  fields = jm__codist_given(array, 'redistribute');
  layout = jm__layout_of(scheme, fields.layout.size);
  result = jm__codist_made(jm__codist_part(array, layout), layout, fields.is_real);
end
