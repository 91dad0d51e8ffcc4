function result = jm__codist_build(inputs, scheme, checks)
  % codistributed.build: the array whose parts the labs have. Without `checks` they do not talk.
  if ~isscalar(inputs)
    error('jobmanager:invalid', 'codistributed.build takes a lab''s part, and a codistributor');
  end
  [local, sizes] = deal(inputs{1}, scheme.Cached.GlobalSize);
  if checks
    [local, part_sizes] = jm__codist_matched(local);
  end
  if isempty(sizes) && checks && isa(scheme, 'codistributor1d')
    [sizes, scheme] = inferred(part_sizes, scheme);
  elseif isempty(sizes)
    error('jobmanager:invalid', 'codistributed.build needs a codistributor with the global size');
  end
  layout = jm__layout_of(scheme, sizes);
  wanted = cellfun('numel', jm__layout_indices(layout, labindex()));
  if isempty(local) && ~all(wanted)
    local = resize(local, wanted);
  elseif ndims(local) > numel(wanted) ...
         || ~isequal(jm__size_folded(size(local), numel(wanted)), wanted)
    error('jobmanager:invalid', 'codistributed.build: this lab''s part is %s, and should be %s', ...
          sprintf('x%d', size(local))(2:end), sprintf('x%d', wanted)(2:end));
  end
  result = jm__codist_made(local, layout, false);
end

function [sizes, scheme] = inferred(part_sizes, scheme)
  [~, largest] = max(cellfun(@prod, part_sizes));
  sizes = part_sizes{largest};
  dim = jm__layout_1d(sizes, scheme.Dimension).dim;
  partition = scheme.Partition;
  if isempty(partition)
    partition = cellfun(@(part) [part, 1](min(dim, end)) * (all(part) || ~all(sizes)), part_sizes);
  end
  sizes(end + 1:dim) = 1;
  sizes(dim) = sum(partition);
  scheme = codistributor1d(dim, partition);
end
