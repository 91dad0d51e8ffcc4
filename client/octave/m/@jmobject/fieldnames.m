function names = fieldnames(objects)
  % The properties, as MDCE names them.
  names = cell(0, 1);
  for kind = kinds_of(objects)
    table = jm__property_table(kind{1});
    names = cellfun(@(names) names{1}, {table.rows(1:table.listed).names}', 'UniformOutput', false);
  end
end
