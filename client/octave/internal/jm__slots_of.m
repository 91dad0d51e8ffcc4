function [slots, numbers, kind] = jm__slots_of(objects, kinds, caller, count)
  % What is inside an array of objects, which must be of one of these kinds, and this many.
  inside = struct(objects);
  slots = [inside.slot];
  numbers = [inside.number];
  if isempty(inside)
    kind = '';
  elseif numel(slots) < numel(inside)
    jm__record(0); % which says that one was never assigned
  else
    kind = inside(1).kind;
    if ~any(strcmp(kind, kinds)) || ~all(strcmp(kind, {inside.kind}))
      error('jobmanager:invalid', '%s takes a %s, and not a %s', caller, ...
            strjoin(cellstr(kinds), ' or '), strjoin(unique({inside.kind}), ' with a '));
    end
  end
  if nargin > 3 && numel(inside) ~= count
    error('jobmanager:invalid', '%s takes one %s, and was given %d', caller, ...
          strjoin(cellstr(kinds), ' or '), numel(inside));
  end
end
