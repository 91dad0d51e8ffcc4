function assigned = jm__slices_merge(assigned, variables, slice, chunks)
  % Adds to `assigned` a sliced variable, with the part from each chunk put in its place.
  name = slice.name;
  chunks = chunks(arrayfun(@(chunk) has_part(chunk, slice), chunks));
  if isempty(chunks)
    return;
  end
  parts = arrayfun(@(chunk) chunk.variables.(name), chunks, 'UniformOutput', false);
  if ~all(cellfun(@jm__slice_possible, parts))
    error('jobmanager:serial', '%s is not a plain array', name);
  end
  is_new = ~isfield(variables, name) ...
           || (isempty(variables.(name)) && isnumeric(variables.(name)) ...
               && (iscell(parts{1}) || isstruct(parts{1})));
  if is_new
    whole = resize(parts{1}([]), 0, 0);
  else
    whole = variables.(name);
  end
  order_check(slice, whole, parts);
  try
    for i = 1:numel(parts)
      if isstruct(whole)
        whole = with_fields(whole, parts{i});
        parts{i} = with_fields(parts{i}, whole);
      end
      indices = arrayfun(@(last) 1:last, jm__slice_size(parts{i}, slice), 'UniformOutput', false);
      indices{slice.position} += chunks(i).lowest + slice.offset - 1;
      whole(indices{:}) = parts{i};
    end
  catch failure
    error('jobmanager:serial', 'the parts of %s do not fit together: %s', name, failure.message);
  end
  assigned.(name) = whole;
end

function yes = has_part(chunk, slice)
  yes = isfield(chunk.variables, slice.name);
  if yes
    part = chunk.variables.(slice.name);
    yes = any(size(part)) && jm__slice_size(part, slice)(slice.position) > 0;
  end
end

% The meaning of `:` and `end`, and what is read back, can depend on what earlier iterations did to
% the variable's size or class.
function order_check(slice, whole, parts)
  sizes = cell2mat(cellfun(@(part) jm__slice_size(part, slice), parts(:), 'UniformOutput', false));
  grew = any(sizes ~= jm__slice_size(whole, slice), 1);
  grew(slice.position) = false;
  differs = any(sizes ~= sizes(1, :), 1);
  if (any(grew) && slice.has_end) ...
     || any(grew & slice.colons & (differs | ~slice.is_uniform))
    error('jobmanager:serial', 'the size of %s depends on the order of iterations', slice.name);
  elseif slice.is_read && ~all(cellfun('isclass', parts, class(parts{1})))
    error('jobmanager:serial', 'the class of %s depends on the order of iterations', slice.name);
  end
end

function array = with_fields(array, other)
  names = fieldnames(other);
  names = names(~isfield(array, names));
  if ~isempty(names)
    values = [reshape(struct2cell(array), numfields(array), numel(array)); ...
              cell(numel(names), numel(array))];
    array = reshape(cell2struct(values, [fieldnames(array); names], 1), size(array));
  end
end
