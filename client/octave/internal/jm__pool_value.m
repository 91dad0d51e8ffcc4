function value = jm__pool_value(reference)
  % On a worker, the value of what jm__pool_put gave. The last few large ones are kept decoded.
  persistent names = {};
  persistent values = {};
  if iscell(reference)
    value = __jm__('decode', reference{1});
    return;
  end
  at = find(strcmp(char(reference), names), 1);
  if isempty(at)
    value = __jm__('blob_value', reference);
  else
    value = values{at};
  end
  others = setdiff(1:numel(names), at)(1:min(end, 3));
  names = [{char(reference)}, names(others)];
  values = [{value}, values(others)];
end
