function outputs = jm__outputs_stacked(failures, results, count, options)
  % What fetchOutputs gives for futures with these errors, and these lists of results.
  [stacks, others] = jm__pairs_take(jm__pairs(options), {'UniformOutput'}, true);
  if ~isempty(others)
    error('jobmanager:invalid', 'fetchOutputs has no option ''%s''', others{1});
  elseif ~isempty(failures)
    error(struct('identifier', failures(1).identifier, ...
                 'message', [failures(1).message, jm__error_place(failures(1))]));
  elseif any(cellfun('numel', results) < count)
    error('jobmanager:invalid', '%d outputs were asked of a future that has fewer', count);
  end
  outputs = cell(1, min([max(count, 1); cellfun('numel', results(:))]));
  all_results = [results{:}];
  starts = cumsum([0; cellfun('numel', results(:))])(1:end - 1);
  for i = 1:numel(outputs)
    outputs{i} = all_results(starts + i)(:);
    if stacks
      outputs{i} = vertcat(outputs{i}{:});
    end
  end
end
