function [chunks, failure] = jm__parfor_chunks(plan, values, job, shared, width)
  % Runs a loop as tasks of a pool's job, `width` at a time, and prints their output in order.
  % Gives what jm__parfor_chunk gave for each, or the first error to arrive.
  persistent latest = struct('key', '', 'rate', 0);
  record = jm__record(job);
  [chunks, failure, watch] = deal({}, [], 0);
  running = zeros(2, 0);  % a task's number, and its chunk's
  speeds = struct('workers', {{}}, 'iterations', [], 'seconds', []);
  free = repmat({''}, 1, width);  % the workers of the free slots, where known
  [sent, shown, most] = deal(0, 0, chunk_limit(plan, numel(values)));
  % A loop that was over in a moment the last time is sent all at once.
  was_brief = strcmp(latest.key, plan.key) && numel(values) < 0.03 * latest.rate * width;
  opening = ifelse(was_brief, ceil(numel(values) / width), ...
                   min(ceil(numel(values) / (4 * width)), 1000));
  unwind_protect
    while isempty(failure) && (sent < numel(values) || ~isempty(running))
      inputs = {};
      while ~isempty(free) && sent < numel(values)
        left = numel(values) - sent;
        count = opening;
        if ~isempty(free{1})
          count = chunk_size(left, width, speeds, free{1});
        end
        count = min([count, left, most]);
        inputs{end + 1} = [{shared}, chunk_inputs(plan, values(sent + 1:sent + count))];
        [sent, free] = deal(sent + count, free(2:end));
      end
      if ~isempty(inputs)
        numbers = jm__pool_send(job, 'jm__parfor_chunk', 1, inputs);
        running = [running, [numbers; numel(chunks) + (1:numel(inputs))]];
        chunks(end + numel(inputs)) = {[]};
        if ~watch
          watch = __jm__('results_open', record.connection, record.id, numbers(1));
        end
      end
      for ended = __jm__('results_next', record.connection, record.id, watch, 0.05)
        at = find(running(1, :) == ended{1});
        if ~isempty(at) && isempty(failure)
          index = running(2, at);
          running(:, at) = [];
          [chunks{index}, failure] = chunk_read(job, ended{:});
          speeds = speeds_add(speeds, chunks{index});
          free{end + 1} = chunks{index}.worker;
        end
      end
      shown = output_show(chunks, shown, ~isempty(failure));
      jm__callbacks_run();
    end
  unwind_protect_cleanup
    if watch
      __jm__('watch_close', watch);
    end
    if ~isempty(running)
      jm__tasks_cancel(job, running(1, :));
    end
  end_unwind_protect
  latest = struct('key', plan.key, 'rate', sum(speeds.iterations) / sum(speeds.seconds));
  chunks = [chunks{:}];
end

% So that a chunk's slices are some tens of megabytes, and a log of one number each time has room.
function most = chunk_limit(plan, count)
  names = {plan.sliced.name};
  bytes = sum(cellfun(@(name) sizeof(plan.variables.(name)), names(isfield(plan.variables, names))));
  most = min(ceil(count * 2^25 / bytes), ifelse(isempty(plan.reduced), Inf, 60000));
end

% A share of half of what is left, by the speed of the worker that is free. A chunk lasts long
% enough to be worth its messages, and not so long that losing it is costly.
function count = chunk_size(left, width, speeds, worker)
  rates = speeds.iterations ./ speeds.seconds;
  rate = rates(strcmp(worker, speeds.workers));
  share = min(rate * numel(rates) / sum(rates), 1.5) / (2 * width);
  count = ceil(min(max(left * share, 0.03 * rate), 30 * rate));
end

function speeds = speeds_add(speeds, chunk)
  at = find(strcmp(chunk.worker, speeds.workers));
  if isempty(at)
    at = numel(speeds.workers) + 1;
    [speeds.workers{at}, speeds.iterations(at), speeds.seconds(at)] = deal(chunk.worker, 0, 1e-6);
  end
  speeds.iterations(at) += chunk.count;
  speeds.seconds(at) += chunk.seconds;
end

function inputs = chunk_inputs(plan, values)
  [lowest, highest] = deal(double(min(values)), double(max(values)));
  slices = struct();
  for i = 1:numel(plan.sliced)
    slice = plan.sliced(i);
    shift = 0;
    if ~slice.is_whole
      shift = lowest + slice.offset - 1;
      if isfield(plan.variables, slice.name)
        slices.(slice.name) = part(plan.variables.(slice.name), slice, shift, highest + slice.offset);
      end
    end
    slices.(sprintf('jm__shift%d', i)) = shift;
  end
  if isa(values, 'double') && highest - lowest + 1 == numel(values) && all(diff(values) == 1)
    values = {lowest, highest};
  end
  inputs = {values, slices};
end

% What there is of it so far. An array of no size at all takes any shape, so it stays that.
function value = part(value, slice, before, last)
  if any(size(value))
    indices = repmat({':'}, 1, slice.count);
    indices{slice.position} = before + 1:min(last, jm__slice_size(value, slice)(slice.position));
    value = value(indices{:});
  end
end

function [chunk, failure] = chunk_read(job, number, results, printed, warned)
  if isempty(results)
    rethrow(jm__tasks_errors(job, number){1});
  end
  chunk = results{1};
  if ~isempty(chunk.unfit)
    error('jobmanager:serial', '%s', chunk.unfit);
  end
  [chunk.printed, chunk.warned, failure] = deal(printed, warned, chunk.failure);
end

function shown = output_show(chunks, shown, skips_gaps)
  while shown < numel(chunks) && (skips_gaps || ~isempty(chunks{shown + 1}))
    chunk = chunks{++shown};
    if ~isempty(chunk) && ~isempty([chunk.printed, chunk.warned])
      fputs(stdout, chunk.printed);
      fflush(stdout);
      fputs(stderr, chunk.warned);
    end
  end
end
