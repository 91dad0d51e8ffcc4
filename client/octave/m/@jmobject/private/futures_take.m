function [failures, results] = futures_take(futures)
  % Marks futures that have ended as read, and gives their errors, or else each one's outputs.
  [slots, numbers] = jm__slots_of(futures, 'future', 'fetchOutputs');
  for slot = unique(slots)(:)'
    jm__record(slot, 'read', [jm__record(slot).read, numbers(slots == slot)]);
  end
  failures = vertcat(get(futures, {'Error'}){:});
  results = {};
  if isempty(failures)
    results = get(futures, {'OutputArguments'});
  end
end
