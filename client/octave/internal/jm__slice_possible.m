function yes = jm__slice_possible(value)
  % Whether an index into it is a position, as it is not for a function handle or a containers.Map.
  yes = ~isobject(value) ...
        && (isnumeric(value) || iscell(value) || isstruct(value) || ischar(value) || islogical(value));
end
