function checks = values_checks()
  checks = localfunctions();
end

function assert_same(got, wanted)
  assert({class(got), size(got), issparse(got), iscomplex(got)}, ...
         {class(wanted), size(wanted), issparse(wanted), iscomplex(wanted)});
  if isstruct(wanted)
    assert(fieldnames(got), fieldnames(wanted));
    assert_same(struct2cell(got), struct2cell(wanted));
  elseif iscell(wanted)
    cellfun(@assert_same, got, wanted);
  elseif isfloat(wanted)
    bits = @(part) typecast(full(part(:)), 'uint8');
    assert(isequal(bits(real(got)), bits(real(wanted))) ...
           && isequal(bits(imag(got)), bits(imag(wanted))));
  else
    assert(isequal(got, wanted));
  end
end

function check_values_come_through_exactly(~)
  values = {[], zeros(0, 3), zeros(2, 0, 4), -0, [NaN, NA, Inf, -Inf, realmin / 4, pi], ...
            single([pi, NaN]), ...
            1:5, 0:0.1:1, eye(3), eye(3)(:, [2, 3, 1]), 2i * eye(2), ...
            ones(1, 1, 1, 1, 1, 1, 1, 1, 1, 2), ...
            1 + 2i, single([1i, 2]), complex(1, 0), complex(single([1, 2]), -0), ...
            sparse(3, 4), sparse(0, 0), sparse([0, 2; 3, 0]), sparse([1i, 0]), ...
            sparse([true, false]), ...
            complex(sparse([1, 0]), sparse(1, 2)), sparse(1e5, 1, 7), true, false(2, 2, 2), ...
            '', 'a', zeros(1, 0, 'like', 1), char(zeros(0, 3)), char(0:255), ['ab'; 'cd'], ...
            "日本\n", ...
            repmat('x', [2, 2, 2]), {}, cell(0, 2), cell(2, 2), {1, {'a', {[]}}; 2, 3}, ...
            struct(), struct('a', {}), struct('z', {1, 'b'; {}, []}, 'a', 0), ...
            repmat(struct(), 2, 3), ...
            setfield(struct(), 'not a name', struct('b', int8(1))), rand(700)};
  for class = {'int8', 'uint8', 'int16', 'uint16', 'int32', 'uint32', 'int64', 'uint64'}
    values(end + (1:2)) = {intmax(class{1}), [intmin(class{1}); intmax(class{1}) - 1]};
  end
  assert_same(jmmap(@(x) x, 1, cellfun(@(x) {x}, values, 'UniformOutput', false)), values');
end

function check_random_values(~)
  rand('state', 1);
  values = arrayfun(@(~) {random_value(3)}, 1:100, 'UniformOutput', false);
  assert_same(jmmap(@(x) {x}, 1, values), values');
end

function value = random_value(depth)
  shape = randi([0, 3], 1, randi([2, 3]));
  switch randi(5 + 2 * (depth > 0))
    case 1
      value = rand(shape);
    case 2
      value = complex(single(rand(shape)), randi([0, 1]));
    case 3
      value = char(randi([0, 255], shape));
    case 4
      value = int16(rand(shape) * 999);
    case 5
      value = sparse(rand(shape(1:2)) .* (rand(shape(1:2)) > 0.5));
    case 6
      value = cellfun(@(~) random_value(depth - 1), cell(shape), 'UniformOutput', false);
    case 7
      value = struct('b', cellfun(@(~) random_value(depth - 1), cell(shape), 'UniformOutput', ...
                                  false), 'a', 1);
  end
end

function handle = closure(varargin)
  handle = @(x) x + sum([varargin{:}]);
end

function y = doubled(x)
  y = 2 * x;
end

function check_handles_keep_what_they_captured(~)
  [scale, text, inner] = deal(int64(2)^62 + 1, 'it''s', @(x) x + 0.1234567890123456);
  handles = {@(~) scale, @(x) [text, "\t\"", num2str(x)], @(x) inner(inner(x)), closure(1, 2), ...
             @sin, ...
             @doubled, @(x) doubled(x) + 1, @(x) cellfun(@(y) x' * y, {1, 2})};
  wanted = cellfun(@(handle) handle(3), handles', 'UniformOutput', false);
  assert(jmmap(@(handle) handle(3), 1, handles), wanted);
  returned = jmmap(@(handle) handle, 1, handles);
  assert(cellfun(@(handle) handle(3), returned, 'UniformOutput', false), wanted);
end

function check_each_task_keeps_its_own_function(jm)
  job = createJob(jm);
  for i = [1, 2, 2, 1, 3, 3, 3]
    createTask(job, @() i, 1);
  end
  assert(outputs_of(job)', {1, 2, 2, 1, 3, 3, 3});
end

function check_what_cannot_travel_is_refused_at_once(jm)
  job = createJob(jm);
  map = containers.Map();
  deep = {};
  for i = 1:300
    deep = {deep};
  end
  fails(@() createTask(job, @numel, 1, {{1}, {struct('a', {{map}})}}), ...
        'containers.Map cannot travel');
  fails(@() createTask(job, @() map.Count, 1), 'containers.Map cannot travel');
  fails(@() createTask(job, @numel, 1, {onCleanup(@() 1)}), 'onCleanup cannot travel');
  fails(@() createTask(job, @numel, 1, {deep, 1}), 'nests');
  fails(@() set(job, 'JobData', map), 'cannot travel');
  assert(isempty(job.Tasks));
end

function check_damaged_bytes_are_refused(~)
  bytes = __jm__('encode', {sparse([1i, 0; 0, 2]), struct('a', {1, 'text'}), single(1:3)});
  for count = 0:numel(bytes) - 1
    fails(@() __jm__('decode', bytes(1:count)), 'not a value');
  end
end
