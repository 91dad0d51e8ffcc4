function entry = jm__shared(id, entry)
  % What this Octave holds for each Constant, by its id. Setting [] forgets it.
  persistent entries = struct();
  mlock();
  if nargin == 1
    entry = [];
    if isfield(entries, id)
      entry = entries.(id);
    end
  elseif ~isempty(entry)
    entries.(id) = entry;
  elseif isfield(entries, id)
    entries = rmfield(entries, id);
  end
end
