function value = jm__cached(kind, key, make)
  % What make() gave for this kind and key, among the latest hundred.
  persistent keys = {};
  persistent values = {};
  key = [kind ' ' key];
  at = find(strcmp(key, keys), 1);
  if isempty(at)
    value = make();
    keys = [{key}, keys(1:min(end, 99))];
    values = [{value}, values(1:min(end, 99))];
  else
    value = values{at};
  end
end
