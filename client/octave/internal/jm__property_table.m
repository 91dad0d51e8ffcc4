function table = jm__property_table(kind)
  % The properties of a kind of object. Each has its `names`, MDCE's first; `get(slot, numbers)`,
  % which gives a cell with a value for each number; and `set(slot, numbers, value)` or [].
  % The `exact` ones are not listed, and must be spelt out.
  persistent tables = struct();
  if ~isfield(tables, kind)
    [listed, exact] = feval(['jm__' kind '_properties']);
    rows = cell2struct([listed; exact], {'names', 'get', 'set'}, 2);
    names = cellfun(@cellstr, {rows.names}, 'UniformOutput', false);
    [rows.names] = names{:};
    owners = repelem(1:numel(rows), cellfun('numel', names));
    tables.(kind) = struct('rows', rows, 'listed', size(listed, 1), 'names', {[names{:}]}, ...
                           'owners', owners);
  end
  table = tables.(kind);
end
