function chunk = jm__parfor_chunk(shared, values, slices)
  % The task that runs some iterations of a parfor. `values` are the loop variable's, or in a cell
  % the first and last. It gives an error as `failure`, and a reason to go serial as `unfit`.
  loop = jm__pool_value(shared{2, 1});
  variables = loop.variables;
  for large = shared(:, 2:end)
    variables.(large{1}) = jm__pool_value(large{2});
  end
  for name = fieldnames(slices)'
    variables.(name{1}) = slices.(name{1});
  end
  if iscell(values)
    values = values{1}:values{2};
  end
  variables.jm__values = values;
  [variables, logged] = logs_start(variables, loop.reduced, numel(values));
  globals_install(variables.jm__global);
  warning('off', 'backtrace', 'local');
  began = tic();
  [found, failure] = jm__block_run(loop.place, loop.text, variables, ...
                                   [loop.wanted, logged, {'jm__unset'}]);
  chunk = struct('worker', [getenv('JM_WORKER') ' '], 'seconds', toc(began), 'count', numel(values), ...
                 'lowest', double(min(values)), 'unfit', unfit(found, variables.jm__global), 'failure', [], ...
                 'variables', struct(), 'logs', []);
  if ~isempty(failure)
    chunk.failure = plain(failure);
  elseif isempty(chunk.unfit)
    chunk.logs = arrayfun(@(i) log_end(found, i, loop.reduced(i).name), 1:numel(loop.reduced));
    chunk.variables = rmfield(found, logged(isfield(found, logged)));
  end
end

% Those that an earlier loop brought, and that the client has since cleared, go.
function globals_install(globals)
  persistent installed = {};
  for name = installed(~isfield(globals, installed))'
    clear('-global', name{1});
  end
  installed = fieldnames(globals);
  jm__globals(globals);
end

function [variables, names] = logs_start(variables, reduced, count)
  names = {};
  for i = 1:numel(reduced)
    start = reduced(i);
    if start.is_sparse && ~isempty(start.size)
      start.value = sparse(start.size(1), start.size(2));
    elseif ~isempty(start.size)
      start.value = zeros(start.size);
    end
    own = [log_names(i), {start.name}];
    [variables.(own{1}), variables.(own{2}), variables.(own{3}), variables.(own{4})] = ...
      deal(cell(1, count), 0, start.room, start.value);
    names = [names, own];
  end
end

function names = log_names(number)
  names = {sprintf('jm__log%d', number), sprintf('jm__count%d', number), ...
           sprintf('jm__room%d', number)};
end

% Plain numbers travel as one row.
function log = log_end(found, number, name)
  own = log_names(number);
  entries = found.(own{1})(1:found.(own{2}));
  if all(cellfun('isclass', entries, 'double') & cellfun('numel', entries) == 1 ...
         & cellfun('isreal', entries))
    numbers = [entries{:}];
    entries = ifelse(issparse(numbers), entries, numbers);
  end
  log = struct('entries', {entries}, 'part', {ifelse(found.(own{3}) == -Inf, {found.(name)}, {})});
end

function why = unfit(found, globals)
  why = '';
  if isfield(found, 'jm__unset')
    why = sprintf('an iteration uses %s before it assigns to it', found.jm__unset);
  end
  for name = fieldnames(globals)'
    if ~isequaln(jm__globals(name).(name{1}), globals.(name{1}))
      why = ['a function changes the global variable ' name{1}];
    end
  end
end

% As a plain loop would give it.
function failure = plain(caught)
  failure = jm__error_portable(caught, which('jm__block_run'));
  failure.identifier = caught.identifier;
  for i = 1:numel(failure.stack)
    failure.stack(i).name = regexprep(failure.stack(i).name, '^(\w+)>\1$', '$1');
  end
end
