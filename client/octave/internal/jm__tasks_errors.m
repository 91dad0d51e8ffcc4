function errors = jm__tasks_errors(slot, numbers)
  % For each task a struct as `catch` gives, or an empty one if it has not failed.
  errors = jm__tasks_read(slot, numbers, 'failure');
  stack = struct('file', {}, 'name', {}, 'line', {}, 'column', {});
  errors(cellfun('isempty', errors)) = {struct('message', {}, 'identifier', {}, 'stack', {})};
  for i = find(cellfun('isclass', errors, 'cell'))(:)'
    [reason, text, note] = errors{i}{:};
    message = ['the task ' text];
    if ~isempty(strtrim(note)) && ~any(strcmp(reason, {'cancelled', 'timed_out'}))
      message = [message ': ' strtrim(note)];
    end
    words = strsplit(reason, '_');
    words(2:end) = cellfun(@(word) [upper(word(1)), word(2:end)], words(2:end), 'UniformOutput', ...
                           false);
    errors{i} = struct('message', message, 'identifier', ['jobmanager:', words{:}], 'stack', stack);
  end
end
