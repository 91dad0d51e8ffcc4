function distributed_compare(seed, cases)
  % On all labs: random operations on codistributed arrays give what they give on plain ones, or
  % fail where those fail.
  rand('state', seed);
  for number = 1:cases
    sizes = randi([~any(rand(1, 2) < 0.02), 5], 1, 2 + (rand() < 0.2));
    [callee, plain, count] = operation(sizes);
    spread = plain;
    is_spread = [true, rand(1, numel(plain) - 1) < 0.6](randperm(numel(plain)));
    spread(is_spread) = cellfun(@dealt, plain(is_spread), 'UniformOutput', false);
    wanted = outcome(callee, plain, count);
    % An error that depends on the elements comes on some labs only, which ends a block.
    if ischar(wanted) && isempty(regexp(wanted, 'nonconformant|out of bound|reshape', 'once'))
      continue;
    end
    got = outcome(callee, spread, count);
    if ~(ischar(wanted) && ischar(got)) && ~(iscell(wanted) && iscell(got) ...
                                             && all(cellfun(@matches, wanted, got)))
      error('case %d of seed %d: %s\n%s', number, seed, func2str(callee), ...
            evalc('functions(callee), plain, is_spread, wanted, got'));
    end
  end
end

function outputs = outcome(callee, inputs, count)
  outputs = cell(1, count);
  try
    [outputs{:}] = callee(inputs{:});
    outputs = cellfun(@gathered, outputs, 'UniformOutput', false);
  catch failure
    outputs = failure.message;
  end
end

% Each part must have the size and class that the whole implies.
function whole = gathered(value)
  whole = gather(value);
  if iscodistributed(value)
    indices = arrayfun(@(dim) globalIndices(value, dim), 1:ndims(value), 'UniformOutput', false);
    assert(size_equal(whole, value) && matches(whole(indices{:}), getLocalPart(value)));
  end
end

function yes = matches(wanted, got)
  yes = strcmp(class(wanted), class(got)) && size_equal(wanted, got);
  if yes && isfloat(wanted)
    [wanted, got] = deal(full(wanted), full(got));
    near = abs(wanted - got) <= 1000 * eps(class(wanted)) * max(1, abs(wanted));
    yes = all((near | wanted == got | (isnan(wanted) & isnan(got)))(:));
  elseif yes
    yes = isequal(wanted, got);
  end
end

function chosen = one_of(varargin)
  chosen = varargin{randi(nargin)};
end

function values = array(sizes)
  values = randi([-4, 4], sizes);
  switch one_of('double', 'double', 'double', 'single', 'int8', 'logical', 'complex', 'NaN', ...
                'sparse')
    case 'single'
      values = single(values / 4);
    case 'int8'
      values = int8(30 * values);
    case 'logical'
      values = values > 0;
    case 'complex'
      values += 1i * (rand(sizes) < 0.2);
    case 'NaN'
      values(rand(sizes) < 0.3) = NaN;
    case 'sparse'
      values = feval(ifelse(ismatrix(values), 'sparse', 'full'), values .* (rand(sizes) < 0.5));
  end
end

function spread = dealt(plain)
  dim = randi(ndims(plain));
  partition = diff([0, sort(randi([0, size(plain, dim)], 1, numlabs() - 1)), size(plain, dim)]);
  scheme = one_of(codistributor(), codistributor1d(dim), codistributor1d(dim, partition));
  if ismatrix(plain) && rand() < 0.2
    scheme = codistributor2dbc(one_of([1, numlabs()], [numlabs(), 1], []), randi(2), ...
                               one_of('row', 'col'));
  end
  spread = codistributed(plain, scheme);
end

function subscripts = subscripts_for(sizes)
  count = one_of(1, 2, numel(sizes), numel(sizes));
  sizes = [sizes(1:count - 1), prod(sizes(count:end))];
  any_of = @(n, shape) randi(max(n, 1) + (rand() < 0.05), shape);
  subscripts = arrayfun(@(n) one_of(':', any_of(n, 1), any_of(n, [1, 3]), any_of(n, [2, 1]), ...
                                    any_of(n, [2, 2]), rand(1, n) < 0.5, n:-2:1), ...
                        sizes, 'UniformOutput', false);
end

function array = assigned(array, given, subscripts)
  if isobject(given) && ~isobject(array)
    given = gather(given);
  end
  array(subscripts{:}) = given;
end

function [callee, inputs, count] = operation(sizes)
  [inputs, count] = deal({array(sizes)}, 1);
  dim = one_of({}, {1}, {2}, {3});
  switch randi(10)
    case 1
      callee = one_of(@uminus, @not, @abs, @sqrt, @exp, @real, @sign, @isnan, @double, @int16, ...
                      @transpose, @ctranspose, @(x) sqrt(x) > 1, @(x) cast(x, 'single'), ...
                      @(x) arrayfun(@(each) each > 0, x), @(x) reshape(x, [], 2), @(x) x(end), ...
                      @(x) reshape(x, sizes(end:-1:1)));
    case {2, 3}
      callee = one_of(@plus, @minus, @times, @rdivide, @lt, @ge, @eq, @and, @max, @min, @mod, ...
                      @isequal, @(x, y) bsxfun(@plus, x, y));
      inputs{2} = array(one_of(sizes, [1, 1], max(1, sizes .* (rand(size(sizes)) < 0.5)), [2, 3]));
      inputs = inputs(randperm(2));
    case 4
      name = one_of('sum', 'prod', 'sumsq', 'mean', 'any', 'all', 'cumsum', 'median', 'sort');
      callee = @(x) feval(name, x, dim{:});
    case 5
      [name, count] = deal(one_of('max', 'min'), randi(2));
      options = [cell(size(dim)), dim];
      callee = one_of(@(x) feval(name, x, options{:}), @(x) sort(x, dim{:}));
    case 6
      callee = one_of(@nnz, @norm, @(x) norm(x, 1), @(x) norm(x, Inf), @(x) norm(x, 'fro'), ...
                      @trace, ...
                      @(x) dot(x, x), @var, @(x) std(x, 0, 2), @fft, @find, @diff, @(x) [x, x], ...
                      @isreal, @length, @(x) any(x(:)), @(x) x(x > 0));
    case 7
      callee = @mtimes;
      inputs{2} = array(one_of([sizes(2), randi(5)], [sizes(2), 1], [1, 1], [sizes(2), 4]));
    case 8
      subscripts = subscripts_for(sizes);
      callee = @(x) x(subscripts{:});
    case 9
      subscripts = subscripts_for(sizes);
      callee = @(x, y) assigned(x, y, subscripts);
      shape = outcome(@(x) size(x(subscripts{:})), inputs, 1);
      inputs{2} = array(one_of([1, 1], [ifelse(iscell(shape), shape, {}), {[2, 2]}]{1}));
    case 10
      callee = one_of(@(x, y) assigned(x, 7, {y > 0}), @(x, y) assigned(x, y(end), {y ~= 0}));
      inputs{2} = array(sizes);
  end
end
