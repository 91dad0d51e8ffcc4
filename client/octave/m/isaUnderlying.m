function yes = isaUnderlying(value, name)
  % yes = isaUnderlying(X, name)
  %
  % The older name for isUnderlyingType.
  %
  % See also: classUnderlying
  yes = isUnderlyingType(value, name);
end
