function result = jm__codist_new(name, varargin)
  % What zeros, rand and their kin give with a codistributor, or as codistributed.NAME(...).
  % Each lab makes only its own part.
  [inputs, scheme, like, checks] = arguments_sort(varargin);
  switch name
    case 'build'
      result = jm__codist_build(inputs, scheme, checks);
      return;
    case {'colon', 'linspace', 'logspace'}
      whole = feval(name, inputs{:});
      result = jm__codist_spread(whole, jm__layout_of(scheme, size(whole)));
      return;
    case {'zeros', 'ones', 'eye', 'rand', 'randn', 'Inf', 'inf', 'NaN', 'nan', 'true', 'false', ...
          'cell', 'speye'}
      [before, after] = deal({}, inputs(cellfun('ischar', inputs)));
    case 'randi'
      [before, after] = deal(inputs(1), inputs(cellfun('ischar', inputs)));
    case {'sparse', 'spalloc', 'sprand', 'sprandn'}
      [before, after] = deal({}, inputs(3:end));
    otherwise
      error('jobmanager:invalid', 'there is no way to make a distributed array with ''%s''', name);
  end
  if strcmp(name, 'sparse') && numel(inputs) ~= 2
    whole = sparse(inputs{:});
    result = jm__codist_spread(whole, jm__layout_of(scheme, size(whole)));
    return;
  end
  layout = jm__layout_of(scheme, size_given(name, inputs(numel(before) + 1:end - numel(after))));
  local = part_new(name, jm__layout_indices(layout, labindex()), before, after);
  if ~isempty(like)
    local = cast(local, class(like{1}));
    local = feval(ifelse(issparse(like{1}), 'sparse', 'full'), local);
  end
  result = jm__codist_made(local, layout, true);
end

function [inputs, scheme, like, checks] = arguments_sort(inputs)
  [scheme, like] = deal(codistributor1d(), {});
  at = find(strcmp(inputs, 'like'), 1);
  if ~isempty(at)
    like = {jm__array_sample(inputs{at + 1})};
    inputs(at:at + 1) = [];
  end
  is_scheme = cellfun(@(value) isa(value, 'jm__codistributor'), inputs);
  if any(is_scheme)
    scheme = inputs{is_scheme};
  end
  checks = ~any(strcmp(inputs, 'noCommunication'));
  is_word = @(value) ischar(value) ...
                     && any(strcmp(value, {'distributed', 'codistributed', 'noCommunication'}));
  inputs = cellfun(@(value) jm__codist_gather(value, 0), ...
                   inputs(~is_scheme & ~cellfun(is_word, inputs)), 'UniformOutput', false);
end

function sizes = size_given(name, given)
  sizes = max(double([given{:}]), 0);
  if ~all(cellfun(@isnumeric, given)) || ~any(numel(given) == [isrow(sizes), numel(sizes)]) ...
     || any(sizes ~= fix(sizes)) || ~all(isfinite(sizes))
    error('jobmanager:invalid', '%s: dimensions must be whole numbers', name);
  elseif numel(sizes) < 2
    sizes = [sizes, 1](1) * [1, 1];
  end
end

function local = part_new(name, indices, before, after)
  sizes = cellfun('numel', indices);
  if any(strcmp(name, {'eye', 'speye'}))
    [in_columns, in_rows] = jm__indices_shared(indices(2), indices(1));
    local = sparse(in_rows{1}, in_columns{1}, 1, sizes(1), sizes(2));
    if strcmp(name, 'eye')
      local = cast(full(local), [after, {'double'}]{1});
    end
  elseif ~all(sizes) && strncmp(name, 'sp', 2)
    local = sparse(sizes(1), sizes(2));
  else
    local = feval(name, before{:}, num2cell(sizes){:}, after{:});
  end
end
