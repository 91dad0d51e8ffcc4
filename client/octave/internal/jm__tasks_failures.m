function message = jm__tasks_failures(slot, numbers, caller)
  % One message for these failed tasks, grouped by where and how they failed.
  errors = [jm__tasks_errors(slot, numbers){:}];
  places = arrayfun(@jm__error_place, errors, 'UniformOutput', false);
  % Messages that differ only in their numbers are one cause.
  causes = cellfun(@(place, text) [place, text(~isdigit(text))], places, {errors.message}, ...
                   'UniformOutput', false);
  [~, firsts, group] = unique(causes, 'first');
  group = lookup(sort(firsts), firsts(group));
  firsts = sort(firsts);
  shown = min(numel(firsts), 10);
  message = sprintf('%s: %d of %d tasks failed:', caller, numel(numbers), ...
                    numel(jm__task_numbers(slot)));
  for i = 1:shown
    message = sprintf('%s\n  %s: %s%s', message, task_list(numbers(group == i)), ...
                      errors(firsts(i)).message, places{firsts(i)});
  end
  if shown < numel(firsts)
    message = sprintf('%s\n  and %d more causes', message, numel(firsts) - shown);
  end
end

function text = task_list(numbers)
  text = sprintf(', %d', numbers(1:min(end, 5)))(3:end);
  if numel(numbers) > 5
    text = sprintf('%s and %d more', text, numel(numbers) - 5);
  end
  text = [ifelse(isscalar(numbers), 'task ', 'tasks '), text];
end
