function value = jm__own_value(slot, name, value)
  % A property that stays in this session; `value` is its default.
  own = jm__record(slot).own;
  if isfield(own, name)
    value = own.(name);
  end
end
