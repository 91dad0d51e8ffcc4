function yes = isreplicated(value)
  % yes = isreplicated(X)
  %
  % Whether X is a plain value that is equal on all labs. All labs must call it.
  %
  % See also: iscodistributed
  yes = ~iscodistributed(value) && all(cellfun(@(other) isequaln(other, value), ...
                                               jm__lab_exchange(value)));
end
