function checks = parfor_checks()
  checks = localfunctions();
end

% Checks share a pool, whose Octaves take a while to start.
function check_loops_on_one_pool(~)
  parpool(2);
  warning('error', 'jobmanager:serial', 'local');
  for each = {@classes, @text_is_kept, @scope, @files_read_later, @printing, @errors, @most_workers, ...
              @globals, @large_reductions, @random_numbers, @files_come_home, @crash}
    each{1}();
  end
  warning('on', 'jobmanager:serial', 'local');
  serial_loops();
end

function classes()
  [i, temporary, total, found] = deal(-1, -2, 0, false);
  lookup = containers.Map([1, 2, 3], {'a', 'b', 'c'});
  parfor i = 1:3
    temporary = getpid();
    fresh = lookup(i);
    [pids(i), letters(i)] = deal(temporary, fresh);
    parfor j = 1:2
      inner(i, j) = getpid();
    end
    total += i;
    if i == 2
      found = true;
    end
  end
  assert(all(pids ~= getpid()));
  assert({inner, letters, total, found}, {[pids; pids]', 'abc', 6, true});
  assert({i, temporary, exist('fresh', 'var')}, {-1, -2, 0});
  parfor i = 1:0
    never(i) = 1;
  end
  assert(~exist('never', 'var'));
end

% Octave's own printer gets several of these wrong.
function text_is_kept()
  body = ['v{i} = {''it''''s'', ["a\n" ''b''''''], {}, 0x1F, 2i, 1e-3, -2^2, (-2)^2, [1 -2; 3 i]'', ' ...
          '[i (1) -i], 0.1:0.1:0.3, sprintf(''%d\n'', i), sprintf("a\\n"), "", ''''};' ...
          'switch i, case {1, 5}, v{i}(1) = []; otherwise, s = struct(); s.("a") = 1; v{i}{1} = s; end;' ...
          'k = 0; do, k++; until k > i; unwind_protect, v{i}{2} = k; unwind_protect_cleanup, ' ...
          'v{i}{end + 1} = cellfun(@(i, varargin) ~i, {0}); end;'];
  eval(['for i = 1:2, ' body ' end']);
  [expected, v] = deal(v, {});
  eval(['parfor i = 1:2, ' body ' end']);
  assert(v, expected);
  unquote = @(text) [{}, strrep(text, '''', '"'), {'a', 0x10}];
  parfor i = 1:1
    v{i} = unquote('it''s');
  end
  assert(v{1}, {'it"s', 'a', 0x10});
end

function y = twice(x)
  y = 2 * x;
end

function [found, other] = scoped(first, second)
  parfor i = 1:2
    found{i} = {twice(i), feval(@twice, i), arrayfun(@(x) twice(x), i), nargin, nargout, mfilename()};
  end
end

function scope()
  assert(scoped(1), {{2, 2, 2, 1, 1, 'parfor_checks'}, {4, 4, 4, 1, 1, 'parfor_checks'}});
  [total, handle] = deal(0, @(x) twice(x));
  parfor i = 1:4
    total = twice_plus(total, handle(i));
  end
  assert(total, 52);
end

function y = twice_plus(a, b)
  y = 2 * a + b;
end

function files_read_later()
  loop = @(call) {'parfor (i = 1:2)', ['r(i, :) = [getpid(), ' call '];'], 'end'};
  folder = [pwd() '/later'];
  write_file('later/outer.m', 'function r = outer()', 'r = inner();', 'end');
  write_file('later/private/inner.m', 'function r = inner()', loop('leaf(i) + own()'){:}, 'end', ...
             'function y = own(), y = 0; end');
  write_file('later/private/leaf.m', 'function y = leaf(x), y = 3 * x; end');
  write_file('later/+bundle/member.m', 'function r = member()', loop('own(i)'){:}, 'end', ...
             'function y = own(x), y = 3 * x; end');
  write_file('later/@old/old.m', 'function o = old(), o = class(struct(''k'', 3), ''old''); end');
  write_file('later/@old/work.m', 'function r = work(o)', loop('o.k * i'){:}, 'end');
  write_file('later/Fresh.m', 'classdef Fresh', 'properties (Access = private)', 'k = 3;', 'end', ...
             'methods', 'function r = work(o)', loop('o.k * own(i)'){:}, 'end', 'end', ...
             'methods (Static)', 'function r = alone()', loop('3 * own(i)'){:}, 'end', 'end', 'end', ...
             'function y = own(x), y = x; end');
  addpath(folder);
  for call = {'Fresh.alone()', 'outer()', 'bundle.member()', 'work(old())', 'work(Fresh())'}
    r = eval(call{1});
    assert(all(r(:, 1) ~= getpid()) && isequal(r(:, 2), [3; 6]), call{1});
  end
end

function printing()
  printed = evalc('parfor i = 1:20, fprintf(''%d,'', i); if i == 20, last = i, end, end');
  assert(printed, [sprintf('%d,', 1:20) "last = 20\n"]);
end

function errors()
  out = 1:4;
  try
    parfor i = 1:4
      out(i) = 0;
      line = dbstack()(1).line;
      assert(i ~= 3, 'my:id', 'at %d, after line %d', i, line);
    end
  catch failure
  end
  frame = failure.stack(strcmp({failure.stack.name}, 'parfor_checks>errors'))(1);
  assert(failure.message, sprintf('at 3, after line %d', frame.line - 1));
  assert({failure.identifier, frame.file, out}, {'my:id', [mfilename('fullpath') '.m'], 1:4});
  assert(~isempty(strfind(strsplit(fileread(frame.file), "\n", false){frame.line}, 'my:id')));
  fails(@() eval('parfor (i = 1:2, -1), end'), 'the most workers');
end

function most_workers()
  parfor (i = 1:6, 1)
    began = time();
    pause(0.01);
    spans(:, i) = [began; time(); getpid()];
  end
  assert(all(spans(1, 2:end) >= spans(2, 1:end - 1)) && all(spans(3, :) ~= getpid()));
  parfor (i = 1:2, 0)
    pids(i) = getpid();
  end
  assert(pids, [getpid(), getpid()]);
end

function y = scaled(x)
  global scale
  y = scale * x;
end

function globals()
  global scale
  for value = [2, 5]
    scale = value;
    parfor i = 1:3
      out(i) = scaled(i) + scale;
    end
    assert(out, value * (2:4));
  end
  clear('-global', 'scale');
  parfor i = 1:3
    out(i) = isempty(scaled(i));
  end
  assert(out, [1, 1, 1]);
end

% These fill a worker's log, so that it combines the rest.
function large_reductions()
  [total, least, thin, counts] = deal(1, Inf, sparse(300, 300), uint8(0));
  parfor i = 1:24
    large = i * ones(300);
    total = total + large - 1;
    least = min(least, abs(large - 7));
    thin += sparse(large);
    counts = counts + large / 50;
  end
  assert({total, least, thin}, {277 * ones(300), zeros(300), sparse(300 * ones(300))});
  assert({issparse(thin), counts}, {true, zeros(300, 'uint8')});
end

function random_numbers()
  for round = 1:2
    parfor i = 1:20
      drawn(i, round, :) = [rand(), randn()];
    end
  end
  assert(numel(unique(drawn)), 80);
end

function keep(file, value)
  save(file, 'value');
end

function files_come_home()
  parfor i = 1:3
    keep(sprintf('kept%d.mat', i), i);
  end
  assert(arrayfun(@(i) load(sprintf('kept%d.mat', i)).value, 1:3), 1:3);
end

% An Octave that dies is an error, and does not spoil the pool.
function crash()
  fails(@() eval('parfor i = 1:2, kill(getpid(), 9); end'), 'killed');
end

function counted()
  global calls
  calls++;
end

function serial_loops()
  global calls
  cases = {
    'x = 1:5;', 'x(i + 1) = x(i) * 2;', 'neither indexed'
    'x = 0; y = 0;', 'y(i) = x; x = i;', 'uses x before'
    'x = 0; y = 0;', 'x = x + i; y(i) = x;', 'uses x before'
    'y = 0;', 'if i == 1, e = 7; end, x(i) = e;', 'again.*uses e before'
    'y = 0;', 'if i == 1, t = 7; end, try, x(i) = t; catch, end', 'again.*uses t before'
    'x = 1:9;', 'x(i) = [];', 'neither indexed'
    'x = [];', 'x(end + 1) = i;', 'neither indexed'
    'x = zeros(4, 1);', 'x(i, end + 1) = i;', 'again.*size of x'
    'x = [];', 'if i == 1, x(i, :) = 1:3; else, x(i, :) = 0; end', 'again.*size of x'
    'x = ''abcd'';', 'if i == 1, x(i) = single(2); end, y = x(i);', 'again.*class of x'
    'x = 0;', 'x = i; if i == 2, break; end', 'a break'
    'x = 0; y = 2;', 'x(i) = eval(''y'');', 'calls eval'
    'x = 0; y = 2;', 'x(i) = exist(''y'');', 'calls exist'
    'x = 0; y = 2; save y.mat y', 'load y.mat; x(i) = 1;', 'calls load'
    'x = 0; y = 2; write_file(''step.m'', ''x = x + y;''); rehash();', 'step;', 'calls step'
    'm = containers.Map(9, 9);', 'm(i) = i; x(i) = i;', 'is a containers.Map'
    'x = 0; f = fopen(''log'', ''w'');', 'x(i) = fprintf(f, ''a'');', 'open only here'
    'x = 0; y = 2; save z.mat y', 'x(i) = load(''z.mat'').y;', 'again.*lack a file'
    'x = 0; write_file([''f'' ''7.m''], [''function y = f'' ''7(), y = 7; end'']); rehash();', ...
      'x(i) = feval(sprintf(''f%d'', 7));', 'again.*lack f.'
    'calls = 0;', 'counted(); x(i) = calls;', 'again.*global variable calls'
  };
  for each = cases'
    [before, body, reason] = each{:};
    code = @(keyword) sprintf('global calls; %s; %s i = 1:4, %s end', before, keyword, ...
                              regexprep(body, '(?<=end)$', ','));
    [expected, ~] = outcome(code('for'));
    [found, said] = outcome(code('parfor'));
    assert(isequal(found, expected) && ~isempty(regexp(said, reason, 'once')), '%s: %s', body, said);
    [found, said] = outcome(code('parfor'));
    assert({found, said}, {expected, ''});
  end
end

function [x, said] = outcome(code)
  said = evalc(code);
end
