function kinds = kinds_of(objects)
  % The kind of the first object, in a cell that is empty if there is none.
  kinds = {objects(1:min(1, numel(objects))).kind};
  if any(cellfun('isempty', kinds))
    jm__record(0);
  end
end
