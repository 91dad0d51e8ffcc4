function array = jm__codist_along(value, dim)
  % The fields of any array once it is cut along this dimension.
  if strcmp(class(value), 'codistributed')
    array = jm__codist_fields(value);
    if array.layout.dim ~= dim
      array.layout = jm__layout_1d(array.layout.size, dim);
      array.local = jm__codist_part(value, array.layout);
    end
  else
    array = struct(jm__codist_spread(value, jm__layout_1d(size(value), dim)));
  end
end
