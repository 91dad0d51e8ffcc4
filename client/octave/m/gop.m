function result = gop(combine, value, target)
  % result = gop(F, value)
  % result = gop(F, value, target)
  %
  % Combines all labs' values with F(a, b), from lab 1 up. Every lab gets the result, or else only
  % the target does and the others get [].
  %
  % See also: gplus, gcat
  if nargin < 2
    print_usage();
  end
  root = 1;
  if nargin > 2
    root = jm__lab_root(target, 'gop');
  end
  values = jm__lab_gather(value, root);
  result = [];
  if ~isempty(values)
    result = values{1};
  end
  for i = 2:numel(values)
    result = feval(combine, result, values{i});
  end
  if nargin < 3
    result = labBroadcast(root, result);
  end
end
