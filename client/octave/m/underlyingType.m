function name = underlyingType(value)
  % name = underlyingType(X)
  %
  % The class of an array's elements, also for a distributed or codistributed one.
  %
  % See also: isUnderlyingType
  name = class(jm__array_sample(value));
end
