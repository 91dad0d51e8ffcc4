function disp(objects)
  persistent shown = struct( ...
    'cluster', {{'Name', 'HostName', 'State', 'NumberOfIdleWorkers', 'NumberOfBusyWorkers'}}, ...
    'job', {{'ID', 'State', 'Name', 'UserName', 'SubmitTime', 'FinishTime'}}, ...
    'task', {{'ID', 'State', 'FinishTime', 'ErrorMessage'}}, 'worker', ...
    {{'Name', 'HostName', 'State'}}, ...
    'pool', {{'NumWorkers', 'Connected'}}, 'future', {{'ID', 'State', 'Read'}});
  if ~isscalar(objects)
    printf('  %s array of %ss\n', sprintf('%dx', size(objects))(1:end - 1), ...
           [kinds_of(objects), {'object'}]{1});
  end
  for i = 1:min(numel(objects), 20)
    object = objects(i);
    if ~isvalid(object)
      printf('  %s\n', ifelse(any(object.slot), ['a destroyed ' object.kind], 'never assigned'));
    elseif ~isfield(shown, object.kind)
      printf('  a %s\n', object.kind);
    elseif strcmp(object.kind, 'cluster') && strcmp(get(object, 'State'), 'unavailable')
      printf('  a cluster that is unavailable: %s\n', get(object, 'Profile'));
    else
      names = shown.(object.kind);
      values = cellfun(@(value) undo_string_escapes(num2str(value)), get(object, names), ...
                       'UniformOutput', false);
      parts = [names; values](:, ~cellfun('isempty', values));
      printf('  %s: %s\n', object.kind, sprintf('%s %s, ', parts{:})(1:end - 2));
    end
  end
  if numel(objects) > 20
    printf('  and %d more\n', numel(objects) - 20);
  end
end
