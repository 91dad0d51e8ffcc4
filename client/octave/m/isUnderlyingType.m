function yes = isUnderlyingType(value, name)
  % yes = isUnderlyingType(X, name)
  %
  % Whether an array's elements have that class, also for a distributed or codistributed one.
  %
  % See also: underlyingType
  yes = isa(jm__array_sample(value), name);
end
