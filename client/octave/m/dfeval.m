function varargout = dfeval(callee, varargin)
  % [y1, y2, ...] = dfeval(F, x1, x2, ..., 'Option', value, ...)
  %
  % Calls F on the cluster with the first elements of the cells x1, x2, ..., then with the second,
  % and so on. Each y is a column of cells.
  %
  %   sums = dfeval(@plus, {1, 2, 3}, {10, 20, 30}, 'JobManager', 'lab');
  %
  % Options: JobManager, LookupURL, Configuration, any property of a job, and StopOnError, which
  % stops at the first task that fails and raises its error. Otherwise a task that fails gives []
  % and a warning.
  %
  % See also: jmmap, createJob
  lists = find([~cellfun(@iscell, varargin), true], 1) - 1;
  sizes = cellfun('numel', varargin(1:lists));
  if lists == 0 || any(sizes ~= sizes(1))
    error('jobmanager:invalid', ...
          'dfeval takes a function, then one or more cells of the same length');
  end
  [stops, options] = jm__pairs_take(jm__pairs(varargin(lists + 1:end)), {'StopOnError'}, false);
  if jm__checked('switch', 'StopOnError', stops)
    options(:, end + 1) = {'MaxFails'; 1};
  end
  varargout = repmat({cell(0, 1)}, 1, max(nargout, 1));
  if sizes(1) == 0
    return;
  end
  inputs = cellfun(@(each) each(:), varargin(1:lists), 'UniformOutput', false);
  [slot, outputs, failed] = jm__map_run(callee, max(nargout, 1), num2cell([inputs{:}], 2), true, ...
                                        options);
  message = '';
  if ~isempty(failed)
    message = jm__tasks_failures(slot, failed, 'dfeval');
  end
  jm__job_destroy(slot, true);
  if stops && ~isempty(failed)
    error('jobmanager:taskFailed', '%s', message);
  elseif ~isempty(failed)
    jm__warn('taskFailed', '%s', message);
  end
  varargout = num2cell(outputs, 1);
end
