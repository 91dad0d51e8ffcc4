function value = jm__constant_value(id, source)
  % A Constant's value in this Octave, which is made when it is first wanted.
  entry = jm__shared(id);
  if ~isfield(entry, 'value')
    if isfield(entry, 'bytes')
      given = __jm__('decode', entry.bytes);
    elseif iscell(source.reference)
      given = __jm__('decode', source.reference{1});
    else
      given = __jm__('blob_value', source.reference);
    end
    entry.cleanup = given{2};
    entry.value = value_make(source.kind, given{1});
    jm__shared(id, entry);
  end
  value = entry.value;
end

function value = value_make(kind, value)
  if strcmp(kind, 'function')
    value = value();
  elseif strcmp(kind, 'composite')
    value = value{mod(jm__worker_index() - 1, numel(value)) + 1};
  end
end
