function value = jm__remote_wrapped(remote, described)
  % The Composite or distributed array for what the labs have kept. A lab without it described [].
  lacking = cellfun('isempty', described);
  remote.keys(lacking) = {''};
  scalar = [];
  if ~any(lacking)
    described = [described{:}];
    if ~isempty(described(1).layout) && all_equal({described.layout})
      fields = struct('remote', remote, 'size', described(1).layout.size, ...
                      'sample', {described(1).sample}, 'is_complex', any([described.is_complex]));
      value = distributed(fields, 'jm__fields');
      return;
    elseif ~isempty(described(1).scalar) && all_equal({described.scalar})
      scalar = described(1).scalar;
    end
  end
  value = Composite(struct('remote', remote, 'scalar', scalar), 'jm__fields');
end

function yes = all_equal(values)
  yes = isscalar(values) || isequaln(values{:});
end
