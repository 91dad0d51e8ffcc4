function name = classUnderlying(value)
  % name = classUnderlying(X)
  %
  % The older name for underlyingType.
  %
  % See also: isaUnderlying
  name = underlyingType(value);
end
