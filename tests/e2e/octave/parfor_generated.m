function parfor_generated(seed, count)
  % Makes loops from every class of variable, and compares each under parfor and under for.
  rand('state', seed);
  warning('error', 'jobmanager:serial', 'local');
  warning('off', 'Octave:logical-conversion', 'local');
  for number = 1:count
    [before, range, body, results] = loop_make();
    code = @(keyword) sprintf('%s\n%s i = %s\n%s\nend', before, keyword, range, body);
    try
      same_check(outcome(code('parfor'), results), outcome(code('for'), results));
    catch failure
      error('loop %d of seed %d: %s\n%s', number, seed, failure.message, code('parfor'));
    end
  end
end

function jm_found = outcome(jm_code, jm_names)
  eval(jm_code);
  jm_found = struct();
  for jm_name = intersect(jm_names, who())(:)'
    jm_found.(jm_name{1}) = eval(jm_name{1});
  end
end

% isequal alone minds neither class, sparseness nor the order of fields.
function same_check(found, expected)
  if ~strcmp(class(found), class(expected)) || ~size_equal(found, expected) ...
     || issparse(found) ~= issparse(expected)
    error('%s %s in place of %s %s', mat2str(size(found)), typeinfo(found), ...
          mat2str(size(expected)), typeinfo(expected));
  elseif isstruct(expected)
    same_check(fieldnames(found), fieldnames(expected));
    same_check(struct2cell(found), struct2cell(expected));
  elseif iscell(expected)
    cellfun(@same_check, found, expected);
  elseif ~isequaln(found, expected)
    error('%s in place of %s', disp(found), disp(expected));
  end
end

function one = pick(list)
  one = list{randi(numel(list))};
end

function [before, range, body, results] = loop_make()
  last = randi(23) + 2;
  range = sprintf(pick({'1:%d', '1:%d', '3:%d', '%d:-1:2', '2:3:%d'}), last);
  before = sprintf(['n = %d; k = %d; p.shift = 1; w = sin(1:40) * 7; M = reshape(cos(1:120), 3, 40); ' ...
                    'T = reshape(1:240, 2, 40, 3); C = num2cell(w); S = struct(''v'', C); ' ...
                    'f = @(x) x * k + 0.1; g = @(a, b) a / 2 + b;'], last + 3, randi(3));
  body = pick({'t = i / 3;', '[~, t] = max(M(:, i));', 'if mod(i, 2), t = 1; else, t = w(i); end', ...
               't = 0; for j = 1:i, t = t + j / 7; if j > 4, break; end, end', ...
               'u = struct(); u.a(2) = i; t = u.a(end);'});
  results = {};
  for number = 1:randi(4)
    results{end + 1} = sprintf('r%d', number);
    [start, statement] = feval(pick({@sliced, @reduction}));
    statement = sprintf(pick({'%s', '%s', 'if mod(i, 3) == 0, %s end', 'if i < 4, %s end', ...
                              'if i == 5, continue; end, %s', 'try, %s catch, end'}), statement);
    while any(statement == '$')
      statement = regexprep(statement, '\$', value(), 'once');
    end
    before = [before ' ' strrep(start, '#', results{end})];
    body = [body "\n" strrep(statement, '#', results{end})];
  end
end

function text = value()
  text = pick({'t', 'i', 'w(i)', 'w(i + k)', 'w(end - i)', 'M(2, i)', 'M(end, 1 + i)', 'M(i)', ...
               'sum(M(:, i))', 'T(1, i, end)', 'T(2, i)', 'C{i}', 'S(i).v', 'f(i)', '(t * w(i) - k)', ...
               'numel(w)', 'feval(@(y) y + w(i), t)'});
end

% In these # is the variable, $ any value, and ? the loop variable with some offset.
function [start, statement] = sliced()
  numbers = {'', '# = [];', '# = zeros(1, n);', '# = ones(n, 1);', '# = zeros(1, 2);', ...
             '# = zeros(1, n, ''int8'');', '# = single(1:n);', '# = false(1, n);', '# = sparse(1, n);'};
  forms = {
    numbers, {'#(?) = $;', '#(?) = $ > 2;', '#(?) = $ * 1i;', '[#(?), ~] = min([$, $]);'}
    {'', '# = [];', '# = blanks(n);'}, {'#(?) = char(65 + i);'}
    {'', '# = [];', '# = zeros(1, n);'}, {'#(?) = single($);', '#(?) = int16($);'}
    {'# = 1:n;', '# = magic(n);'}, {'#(?) = #(?) + $;', '#(?) *= $;'}
    {'', '# = [];', '# = zeros(n, 3);', '# = ones(2, 3);', '# = sparse(n, 3);'}, ...
      {'#(?, :) = [$, $, 1];', 'for j = 1:3, #(?, j) = $ + j; end', '#(?, 2) = $;'}
    {'', '# = zeros(2, n);'}, {'#(:, ?) = [$; $];', 'for j = 1:mod(i, 4), #(j, ?) = $; end'}
    {'# = ones(n, 4);'}, {'#(?, end) = $;', '#(?, 2:end) = $; #(?, 1) = sum(#(?, :));', '#(?, i) = $;'}
    {'', '# = [];', '# = zeros(2, 2, n);', '# = eye(2);'}, {'#(:, :, ?) = [$, 1; 2, $];'}
    {'', '# = zeros(2, n, 3);'}, {'#(:, ?, :) = T(:, i, :) * $;'}
    {'', '# = [];', '# = {};', '# = cell(n, 1);'}, ...
      {'#{?} = 1:$;', '#{?}.a = $;', '#{?} = [];', '#{?}(2) = $;', '#{?} = sprintf(''%d''''s'', i);'}
    {'', '# = cell(n, 2);'}, {'#{?, 2} = $;', '#(?, :) = {$, "a\n"};', '[#{?, 1:2}] = deal($, {});'}
    {'', '# = [];', '# = struct();', '# = struct(''b'', cell(n, 1));'}, ...
      {'#(?).a = $;', 'if i > 6, #(?).c = $; else, #(?).b.d(2) = $; end'}
    {''}, {'#(?) = struct(''x'', $, ''y'', {{i}});'}
  };
  form = forms(randi(rows(forms)), :);
  start = pick(form{1});
  statement = strrep(pick(form{2}), '?', pick({'i', 'i', 'i + k', '2 + i', 'i + p.shift + 1 - 1'}));
end

function [start, statement] = reduction()
  forms = {
    {'# = 0;', '# = 0.1;', '# = single(1);', '# = int8(3);', '# = [1, 2];', '# = sparse(2, 2);'}, ...
      {'# = # + $;', '# = $ + #;', '# = # - $;', '# += $;', '#++;', '# = # + $ - $;', '# = # .* $;', ...
       '# = max(#, $);', '# = min($, #);', 'for j = 1:3, # = # + $ / j; end', '# = g(#, $);', ...
       'if i > 7, # = # + $; else, # = # * 0.5; end'}
    {'# = eye(2);'}, {'# = # * [1, $; 0.5, 1];', '# = [$, 1; 1, 0] * #;'}
    {'# = true;', '# = false;'}, {'# = # & $ > 0;', '# = # | $ > 6;', '# = # && $ > 0;', '# |= $ > 6;'}
    {'# = [];', '# = [0, 0];'}, {'# = [#, $];', '# = [$, #, i];', '# = [#; $, $];', '# = [$, 1; #];', ...
                                 '# = cat(3, #, [$, 1]);', '# = union(#, round($));', '# = [#, C{1:2}];'}
    {'# = {};'}, {'# = [#, {$}];', '# = [#; {i, ''a''}];'}
    {'# = '''';'}, {'# = [#, sprintf(''%d,'', i)];'}
  };
  form = forms(randi(rows(forms)), :);
  [start, statement] = deal(pick(form{1}), pick(form{2}));
end
