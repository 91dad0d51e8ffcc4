function jm__remote_free(key)
  % The labs hear of it with their next order.
  if key(1) == 'h'
    jm__lab_store('free', {key});
  else
    jm__labs('freed', [jm__labs('freed'), {key}]);
  end
end
