function array = jm__codist_given(value, caller)
  % The fields of an argument that must be a codistributed array.
  if ~strcmp(class(value), 'codistributed')
    error('jobmanager:invalid', ...
          '%s takes a codistributed array, in an spmd block, and got a %s', ...
          caller, class(value));
  end
  array = struct(value);
end
