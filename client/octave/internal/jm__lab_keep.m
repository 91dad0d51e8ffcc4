function described = jm__lab_keep(key, value)
  % Keeps a value for the client, and gives what jm__remote_wrapped needs to know of it.
  jm__lab_store('put', key, value);
  described = struct('layout', [], 'sample', [], 'is_complex', false, 'scalar', []);
  if isa(value, 'codistributed')
    array = struct(value);
    described.layout = array.layout;
    described.sample = array.local([]);
    described.is_complex = iscomplex(array.local);
  elseif jm__labs('made_scalar') && (isnumeric(value) || islogical(value)) && isscalar(value)
    described.scalar = value;
  end
end
