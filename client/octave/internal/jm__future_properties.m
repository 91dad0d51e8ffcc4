function [listed, exact] = jm__future_properties()
  % A future is a task of one of its pool's jobs.
  listed = {
    'ID',    @(slot, numbers) num2cell(jm__record(slot).earlier_futures + numbers), []
    'State', @states, []
    'Read',  @(slot, numbers) num2cell(ismember(numbers, find(jm__record(slot).read))), []
  };
  for name = {'Function', 'InputArguments', 'NumOutputArguments', 'OutputArguments', 'Error', ...
              'Diary', ...
              'CreateTime', 'StartTime', 'FinishTime'}
    row = jm__property_find('task', name{1});
    listed(end + 1, :) = {unique([name, row.names], 'stable'), row.get, []};
  end
  exact = cell(0, 3);
end

function found = states(slot, numbers)
  found = strrep(jm__tasks_states(slot, numbers), 'pending', 'queued');
  jm__callbacks_run();
end
