function row = jm__property_find(kind, name)
  % By a name in any case, or by a prefix that fits one property.
  if ~(ischar(name) && isrow(name))
    error('jobmanager:invalid', 'a property''s name must be a string');
  end
  table = jm__property_table(kind);
  found = table.owners(find(strcmpi(name, table.names), 1));
  if isempty(found)
    found = unique(table.owners(strncmpi(name, table.names, numel(name))));
    if any(found <= table.listed) || ~strcmp(kind, 'cluster')
      found = found(found <= table.listed);
    end
  end
  if isempty(found)
    error('jobmanager:unknownProperty', 'a %s has no property ''%s''; get(%s) lists them', kind, ...
          name, kind);
  elseif ~isscalar(found)
    fitting = cellfun(@(names) names{1}, {table.rows(found).names}, 'UniformOutput', false);
    error('jobmanager:ambiguousProperty', 'on a %s, ''%s'' could be %s', kind, name, ...
          strjoin(fitting, ' or '));
  end
  row = table.rows(found);
end
