function yes = jm__class_has(name, method, parents)
  % Whether a class has saveobj or loadobj. Only an old class has a cell of parents.
  persistent names = {};
  persistent found = {};
  at = find(strcmp(name, names), 1);
  if isempty(at)
    if iscell(parents)
      listed = cellfun(@(each) __methods__(each)(:)', [{name}, parents(:)'], 'UniformOutput', false);
      listed = [listed{:}];
    else
      listed = cellfun(@(each) each.Name, meta.class.fromName(name).MethodList, ...
                       'UniformOutput', false);
    end
    at = numel(names) + 1;
    [names{at}, found{at}] = deal(name, listed);
  end
  yes = any(strcmp(method, found{at}));
end
