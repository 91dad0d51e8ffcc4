function list = jm__pairs(list)
  % Name/value arguments, or one struct, as a cell with a name and a value in each column.
  if numel(list) == 1 && isstruct(list{1})
    list = [fieldnames(list{1}), struct2cell(list{1})]';
  elseif mod(numel(list), 2) ~= 0 || ~iscellstr(list(1:2:end))
    error('jobmanager:invalid', 'properties come in pairs: a name, then its value');
  end
  list = reshape(list, 2, []);
end
