function [each_slot, places] = jm__by_slot(slots)
  % Groups the elements of an array of objects, so that each job is asked once about its tasks.
  if all(slots == slots(1))
    each_slot = slots(1);
    places = {1:numel(slots)};
  else
    [each_slot, ~, group] = unique(slots);
    places = accumarray(group(:), (1:numel(slots))', [], @(at) {sort(at)'})';
  end
end
