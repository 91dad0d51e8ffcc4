function objects = jmobject(kind, slots, numbers)
  % Clusters, jobs, tasks, workers and pools are all of this class, and form arrays.
  % An object refers to its job or task, so copies of it stay alike. See "help findResource".
  if nargin == 0
    [kind, slots, numbers] = deal('', 0, 0);
  end
  objects = class(struct('kind', kind, 'slot', num2cell(slots), 'number', num2cell(numbers)), ...
                  'jmobject');
end
