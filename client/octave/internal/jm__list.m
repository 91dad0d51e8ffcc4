function values = jm__list(values, count)
  % The varargout of a subsref that was asked for `count`. From Octave 9, any more are dropped.
  if numel(values) > max(count, 1)
    values = __jm_object__('list', values);
  end
end
