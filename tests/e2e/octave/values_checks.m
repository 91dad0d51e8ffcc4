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

function check_handles_keep_their_constants(~)
  handles = {@() 0xCBF29CE484222325, @() [0xAB; 0x1F], @() 0b101, @() 101, @() "a\0b", ...
             @() "a\0c", @() 2i};
  wanted = cellfun(@feval, handles', 'UniformOutput', false);
  assert(isequal(jmmap(@feval, 1, handles), wanted));
  assert(jmmap(@(handle) class(handle()), 1, handles(1:4))', {'uint64', 'uint8', 'uint8', 'double'});
end

function check_captured_arrays_outlast_their_decoding(~)
  arrays = {1:9, single(1:9), int8(1:9), 'some text', true(3), struct('a', {1:9, 2:9})};
  handle = __jm__('decode', __jm__('encode', @() arrays));
  __jm__('decode', __jm__('encode', repmat({zeros(1, 9)}, 1, 99)));
  assert(handle(), arrays);
end

function check_each_task_keeps_its_own_function(jm)
  job = createJob(jm);
  for i = [1, 2, 2, 1, 3, 3, 3]
    createTask(job, @() i, 1);
  end
  assert(outputs_of(job)', {1, 2, 2, 1, 3, 3, 3});
end

function check_maps_travel(~)
  named = containers.Map({'a', 'b'}, {1, {2}});
  numbered = containers.Map('KeyType', 'int32', 'ValueType', 'any');
  numbered(7) = named;
  back = jmmap(@(map) deal(map, named('b')), 2, {{numbered}});
  assert({back{1}.KeyType, keys(back{1}), values(back{1}(7)), back{2}}, ...
         {'int32', {int32(7)}, {1, {2}}, {2}});
end

function check_classdef_objects_travel(~)
  mkdir('+shapes');
  write_file('+shapes/Base.m', 'classdef Base', 'properties (Access = private)', 'secret', 'end', ...
             'properties (Transient)', 'cache = 0;', 'end', 'methods', ...
             'function self = Base(secret)', 'self.secret = secret;', 'end', ...
             'function y = told(self)', 'y = self.secret;', 'end', 'end', 'end');
  write_file('Box.m', 'classdef Box < shapes.Base', 'properties', 'side', 'end', 'methods', ...
             'function self = Box(side)', 'self@shapes.Base(-side);', 'self.side = side;', ...
             'end', 'end', 'end');
  write_file('Link.m', 'classdef Link < handle', 'properties', 'next', 'n = 0;', 'end', 'methods', ...
             'function y = raise(self)', 'self.n = self.n + 1;', 'y = self.next.next.n;', 'end', ...
             'end', 'end');
  write_file('Saved.m', 'classdef Saved', 'properties', 'n', 'end', 'methods', ...
             'function s = saveobj(self)', 's.m = self.n + 1;', 'end', 'end', 'methods (Static)', ...
             'function self = loadobj(s)', 'self = Saved();', 'self.n = 10 * s.m;', 'end', 'end', ...
             'end');
  rehash();
  [box, first, second, saved] = deal(Box(3), Link(), Link(), Saved());
  [box.cache, first.next, second.next, saved.n] = deal(5, second, first, 1);
  row(1) = Saved();
  row(2) = saved;
  back = jmmap(@(b, l, s, r) deal(b, told(b), raise(l), s.n, r), 5, {{box, first, saved, row}});
  assert({back{1}.side, back{1}.cache, back{2:4}, first.n}, {3, 0, -3, 1, 20, 0});
  assert({size(back{5}), back{5}(2).n}, {[1, 2], 210});
end

function check_objects_of_class_folders_travel(~)
  cellfun(@mkdir, {'@animal', '@dog'});
  write_file('@animal/animal.m', 'function a = animal(legs)', ...
             'a = class(struct(''legs'', legs), ''animal'');');
  write_file('@animal/legs.m', 'function n = legs(a)', 'n = a.legs;');
  write_file('@dog/dog.m', 'function d = dog(name)', ...
             'd = class(struct(''name'', name), ''dog'', animal(4));');
  rehash();
  back = jmmap(@(d) deal(d, legs(d), isa(d, 'animal')), 3, {{dog('rex')}});
  assert({class(back{1}), legs(back{1}), back{2:3}}, {'dog', 4, 4, true});
end

function check_what_cannot_travel_is_refused_at_once(jm)
  job = createJob(jm);
  guard = onCleanup(@() 1);
  deep = {};
  for i = 1:300
    deep = {deep};
  end
  fails(@() createTask(job, @numel, 1, {{1}, {struct('a', {{guard}})}}), 'onCleanup cannot travel');
  fails(@() createTask(job, @() guard, 1), 'onCleanup cannot travel');
  fails(@() createTask(job, @numel, 1, {deep, 1}), 'nests');
  fails(@() set(job, 'JobData', guard), 'cannot travel');
  assert(isempty(job.Tasks));
end

function check_damaged_bytes_are_refused(~)
  bytes = __jm__('encode', {sparse([1i, 0; 0, 2]), struct('a', {1, 'text'}), single(1:3)});
  for count = 0:numel(bytes) - 1
    fails(@() __jm__('decode', bytes(1:count)), 'not a value');
  end
end
