function yes = iscodistributed(value)
  % yes = iscodistributed(X)
  %
  % Whether X is a codistributed array.
  %
  % See also: codistributed, isreplicated
  yes = strcmp(class(value), 'codistributed');
end
