function yes = jm__codist_is_real(value, may_ask)
  % Whether no element is complex. If that is not known the labs may ask each other, or it is false.
  if ~strcmp(class(value), 'codistributed')
    yes = ~iscomplex(value);
    return;
  end
  array = struct(value);
  yes = array.is_real || ~isfloat(array.local);
  if ~yes && may_ask
    jm__codist_together('telling real from complex');
    yes = ~any([jm__lab_exchange(iscomplex(array.local)){:}]);
  end
end
