function results = futures_take(futures, count)
  % Marks futures that have ended as read, and gives each one's outputs or raises the first error.
  [slots, numbers] = jm__slots_of(futures, 'future', 'fetchOutputs');
  for slot = unique(slots)(:)'
    jm__record(slot, 'read', [jm__record(slot).read, numbers(slots == slot)]);
  end
  failures = vertcat(get(futures, {'Error'}){:});
  if ~isempty(failures)
    error(failures(1).identifier, '%s%s', failures(1).message, jm__error_place(failures(1)));
  end
  results = get(futures, {'OutputArguments'});
  if any(cellfun('numel', results) < count)
    error('jobmanager:invalid', '%d outputs were asked of a future that has fewer', count);
  end
end
