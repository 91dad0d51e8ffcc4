function yes = isprop(objects, name)
  yes = false(size(objects));
  for i = 1:numel(objects)
    yes(i) = any(strcmpi(name, jm__property_table(objects(i).kind).names));
  end
end
