function yes = isdistributed(value)
  % yes = isdistributed(X)
  %
  % Whether X is a distributed array.
  %
  % See also: distributed, iscodistributed
  yes = strcmp(class(value), 'distributed');
end
