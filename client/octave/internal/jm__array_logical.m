function result = jm__array_logical(name, value)
  % For `if D` Octave calls logical until it gets a plain array, so a logical one is gathered.
  if strcmp(name, 'subsindex')
    result = gather(value);
    result = double(ifelse(islogical(result), find(result), result)) - 1;
  elseif islogical(value)
    result = gather(value);
  else
    result = jm__array_call(class(value), 'jm__codist_each', 'logical', 1, value);
  end
end
