function result = jm__codist_transpose(name, value)
  % Each lab transposes its part, and the cut turns with it, so nothing moves.
  if ~ismatrix(value)
    error('jobmanager:invalid', 'transpose not defined for N-D objects');
  end
  array = jm__codist_along(value, min(struct(value).layout.dim, 2));
  layout = array.layout;
  layout.size = layout.size([2, 1]);
  layout.dim = [0, 2, 1](layout.dim + 1);
  layout.grid = layout.grid';
  result = jm__codist_result(feval(name, array.local), layout, array.is_real);
end
