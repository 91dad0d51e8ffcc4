function yes = isvalid(objects)
  % Whether each job or task has not been destroyed.
  yes = true(size(objects));
  for i = 1:numel(objects)
    if ~any(objects(i).slot)
      yes(i) = false;
    elseif strcmp(objects(i).kind, 'pool')
      yes(i) = get(objects(i), 'Connected');
    elseif any(strcmp(objects(i).kind, {'job', 'task', 'future'}))
      yes(i) = ~strcmp(get(objects(i), 'State'), 'destroyed');
    end
  end
end
