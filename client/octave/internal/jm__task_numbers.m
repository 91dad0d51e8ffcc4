function numbers = jm__task_numbers(slot)
  numbers = 1:jm__task_count(slot);
  numbers(jm__record(slot).destroyed_tasks) = [];
end
