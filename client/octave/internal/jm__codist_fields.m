function array = jm__codist_fields(value)
  % The fields of a codistributed array, which must belong to the labs that run now.
  array = struct(value);
  count = numel(array.layout.partition) + numel(array.layout.grid);
  if count ~= numlabs()
    error('jobmanager:invalid', ['this is one lab''s part of an array on %d labs: use it in an ' ...
                                 'spmd block of those'], count);
  end
end
