function assigned = jm__parfor_results(plan, chunks)
  % The variables that a loop assigns, from what jm__parfor_chunk gave for each chunk.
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
