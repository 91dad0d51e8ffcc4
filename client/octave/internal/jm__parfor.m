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
      assigned = jm__parfor_results(plan, chunks);
    else
      failure_check(plan, failure, pool);
    end
  catch refusal
    if ~any(strcmp(refusal.identifier, {'jobmanager:serial', 'jobmanager:cannotTravel'}))
      rethrow(refusal);
    end
    jm__parfor_notice(plan, what, refusal.message);
    return;
  end
  if ~isempty(failure)
    for i = find(strncmp({failure.stack.file}, 'function ', 9))
      failure.stack(i).file = __which__(failure.stack(i).name).file;
    end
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
  loop = struct('text', plan.text, 'place', plan.place, 'variables', struct());
  loop.wanted = [{plan.sliced([plan.sliced.is_written]).name}, plan.kept];
  loop.reduced = cellfun(@(one) reduction_start(one, plan.variables.(one.name)), plan.reduced);
  plan.variables.jm__global = jm__globals(who('global'));
  names = [plan.broadcast, {'jm__global'}];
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

% A worker lacks the size that earlier iterations would have given a growing array, and may lack a
% function or a file that is here. Those are no faults of the loop.
function failure_check(plan, failure, pool)
  if any(strcmp(failure.identifier, {'Octave:nonconformant-args', 'Octave:index-out-of-bounds'}))
    for slice = plan.sliced([plan.sliced.is_written] & [plan.sliced.count] > 1)
      if ~isfield(plan.variables, slice.name) || isempty(plan.variables.(slice.name))
        error('jobmanager:serial', 'the size of %s may depend on the order of iterations', ...
              slice.name);
      end
    end
  end
  message = jm__code_text(failure.message);
  name = regexp(message, '''(\w+)'' (undefined|not found)', 'tokens', 'once');
  if ~isempty(name) && evalin('base', sprintf('exist(''%s'')', name{1})) ...
     && ~isfield(plan.variables, name{1}) && ~any(strcmp(name{1}, plan.writes))
    error('jobmanager:serial', 'the workers lack %s', name{1});
  elseif ~jm__record(jm__record(pool).cluster).personal ...
         && ~isempty(regexpi(message, '(unable to|could not|cannot) (find|open)', 'once'))
    error('jobmanager:serial', 'the workers lack a file (%s); see addAttachedFiles', failure.message);
  end
end
