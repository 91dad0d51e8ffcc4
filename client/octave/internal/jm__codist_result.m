function result = jm__codist_result(local, layout, is_real)
  % What an operation gives: a codistributed array, or on every lab a plain scalar.
  result = jm__codist_made(local, layout, is_real);
  if all(layout.size == 1)
    result = jm__codist_spread(jm__codist_gather(result, 0));
  end
end
