function [failure, results] = futures_take(slots, numbers)
  % Marks futures that have ended as read, and gives each one's outputs, and the first one's error.
  [failure, results] = deal([], cell(numel(slots), 1));
  if isempty(slots)
    return;
  end
  [jobs, places] = jm__by_slot(slots);
  for i = 1:numel(jobs)
    read = jm__record(jobs(i)).read;
    read(numbers(places{i})) = true;
    jm__record(jobs(i), 'read', read);
    results(places{i}) = jm__tasks_read(jobs(i), numbers(places{i}), 'outcome');
  end
  at = find(cellfun('islogical', results), 1);
  if ~isempty(at)
    failure = jm__tasks_errors(slots(at), numbers(at)){1};
  end
end
