function [done, assigned] = jm__parfor(plan, values)
  % Runs a planned loop over these values on the pool, and gives the variables to assign. If it
  % turns out that the loop cannot run there, nothing is assigned, and Octave runs it serially.
  [done, assigned] = deal(isempty(values), struct());
  if done
    return;
  end
  what = 'runs serially';
  try
    plan.sliced = slices_placed(plan, values);
    pool = jm__pool_current(true);
    [job, shared] = shared_send(plan, pool);
    what = 'runs again, serially';
    [chunks, failure] = jm__parfor_chunks(plan, values, job, shared, ...
                                          min(plan.most, jm__record(pool).size));
    if isempty(failure)
      assigned = results(plan, chunks);
    else
      growth_check(plan, failure);
    end
  catch refusal
    if ~any(strcmp(refusal.identifier, {'jobmanager:serial', 'jobmanager:cannotTravel'}))
      rethrow(refusal);
    end
    jm__parfor_notice(plan, what, refusal.message);
    return;
  end
  if ~isempty(failure)
    callers = dbstack('-completenames')(3:end);
    failure.stack = [failure.stack(:); callers(:)];
    rethrow(failure);
  end
  done = true;
end

% Each gets its offset as a number. One that is only read travels whole unless every index is in it.
function sliced = slices_placed(plan, values)
  if ~isrow(values) || ~isnumeric(values) || ~isreal(values) || isobject(values)
    error('jobmanager:serial', 'its range is not a row of numbers');
  end
  sliced = plan.sliced;
  steps = diff(double(values));
  is_ordered = all(values == fix(values)) && (all(steps > 0) || all(steps < 0));
  for i = 1:numel(sliced)
    offset = 0;
    if ~isempty(sliced(i).offset)
      offset = jm__block_run(plan.place, sliced(i).offset, plan.variables).jm__offset;
    end
    fits = is_ordered && isnumeric(offset) && isscalar(offset) && offset == fix(offset);
    if fits
      sliced(i).offset = double(offset);
      ends = double(values([1, end])) + sliced(i).offset;
      fits = min(ends) >= 1 && max(ends) < flintmax();
    end
    if ~sliced(i).is_written
      whole = plan.variables.(sliced(i).name);
      fits = fits && jm__slice_possible(whole) ...
             && max(ends) <= jm__slice_size(whole, sliced(i))(sliced(i).position);
    elseif ~fits
      error('jobmanager:serial', 'the indices of %s are not rising or falling whole numbers from 1', ...
            sliced(i).name);
    end
    sliced(i).is_whole = ~fits;
  end
end

% What every chunk needs. A large variable goes by itself, so that later loops do not send it again.
function [job, shared] = shared_send(plan, pool)
  loop = struct('text', plan.text, 'place', plan.place, 'variables', struct(), 'globals', struct());
  loop.wanted = [{plan.sliced([plan.sliced.is_written]).name}, plan.kept];
  loop.reduced = cellfun(@(one) reduction_start(one, plan.variables.(one.name)), plan.reduced);
  names = plan.broadcast;
  words = plan.words;
  for slice = plan.sliced
    if slice.is_whole
      names{end + 1} = slice.name;
    elseif isfield(plan.variables, slice.name) && ~isnumeric(plan.variables.(slice.name))
      words = [words, nthargout(2, @__jm__, 'encode', plan.variables.(slice.name))];
    end
  end
  large = cell(2, 0);
  for name = names
    if sizeof(plan.variables.(name{1})) > 65536
      [bytes, more] = __jm__('encode', plan.variables.(name{1}));
      [large(:, end + 1), words] = deal({name{1}; bytes}, [words, more]);
    else
      loop.variables.(name{1}) = plan.variables.(name{1});
    end
  end
  if ~isempty(who('global'))
    loop.globals = globals_used(jm__pool_job(pool, words));
  end
  [bytes, more] = __jm__('encode', loop);
  job = jm__pool_job(pool, [words, more]);
  shared = [{''; bytes}, large];
  shared(2, :) = cellfun(@(value) jm__pool_put(job, value), shared(2, :), 'UniformOutput', false);
end

% A worker's part of a sum starts from zeros. The other operators do not mind seeing a value twice.
function start = reduction_start(reduction, value)
  start = struct('name', reduction.name, 'room', Inf, 'value', {[]}, 'size', [], 'is_sparse', ...
                 issparse(value));
  is_sum = any(reduction.combine == '+');
  if is_sum && isfloat(value) && ~isobject(value)
    [start.room, start.size] = deal(2^20, size(value));
  elseif ~is_sum && ~isempty(reduction.combine)
    [start.room, start.value] = deal(2^20, value);
  end
end

% The global variables that some function of the job may declare.
function found = globals_used(job)
  text = jm__code_text([jm__record(job).code.bytes]);
  declared = regexp(text, '\<global\s([^\n]*\.\.\.[^\n]*\n)*[^\n]*', 'match');
  found = jm__globals(intersect(who('global'), jm__identifiers(strjoin(declared, "\n"))));
end

% A chunk starts without the size that earlier iterations would have given a growing array.
function growth_check(plan, failure)
  if any(strcmp(failure.identifier, {'Octave:nonconformant-args', 'Octave:index-out-of-bounds'}))
    for slice = plan.sliced([plan.sliced.is_written] & [plan.sliced.count] > 1)
      if ~isfield(plan.variables, slice.name) || isempty(plan.variables.(slice.name))
        error('jobmanager:serial', 'the size of %s may depend on the order of iterations', ...
              slice.name);
      end
    end
  end
end

function assigned = results(plan, chunks)
  assigned = struct();
  for slice = plan.sliced([plan.sliced.is_written])
    assigned = jm__slices_merge(assigned, plan.variables, slice, chunks);
  end
  for name = plan.kept
    last = find(arrayfun(@(chunk) isfield(chunk.variables, name{1}), chunks), 1, 'last');
    if ~isempty(last)
      assigned.(name{1}) = chunks(last).variables.(name{1});
    end
  end
  for i = 1:numel(plan.reduced)
    assigned.(plan.reduced{i}.name) = reduced(plan, plan.reduced{i}, ...
                                              arrayfun(@(chunk) chunk.logs(i), chunks));
  end
end

function value = reduced(plan, reduction, logs)
  variables = plan.variables;
  name = reduction.name;
  for log = logs(:)'
    value = variables.(name);
    text = '';
    if reduction.adds && ~iscell(log.entries) && isa(value, 'double') && isscalar(value) ...
       && ~issparse(value) && ~isobject(value)
      variables.(name) = cumsum([value, log.entries])(end);
    elseif ~isempty(log.entries)
      if ~iscell(log.entries)
        log.entries = num2cell(log.entries);
      end
      [variables.jm__log, variables.jm__count] = deal(log.entries, numel(log.entries));
      text = reduction.replay;
    end
    if ~isempty(log.part)
      if isinteger(log.part{1}) && any(reduction.combine == '+')
        error('jobmanager:serial', 'the sum %s became integers, which depend on its order', name);
      end
      variables.jm__part = log.part{1};
      text = [text ', ' reduction.combine];
    end
    if ~isempty(text)
      variables.(name) = jm__block_run(plan.place, text, variables, {name}).(name);
    end
  end
  value = variables.(name);
end
