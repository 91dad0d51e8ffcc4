function [results, errors] = jmmap(callee, count, inputs, varargin)
  % results = jmmap(F, N, inputs)
  % results = jmmap(F, N, inputs, 'Option', value, ...)
  % [results, errors] = jmmap(...)
  %
  % Calls F on the cluster for each input, and gives a cell with a row of N outputs for each, in
  % order. If every input is a cell, each is a list of arguments; otherwise each element of the cell
  % or array is the one argument.
  %
  %   squares = jmmap(@(x) x ^ 2, 1, 1:100);
  %   fits = jmmap(@model, 2, {{1, 10}, {2, 10}}, 'Seed', 1);
  %
  % A task that fails is run up to 3 more times. If some still fail, one error lists the causes, and
  % the job is kept so that the other results are not lost. With a second output there is no error:
  % `errors` has a struct for each task that failed, with its task, message, identifier and stack.
  %
  % Options: Cluster (an object or a profile), Retries, TaskTimeout, Progress (true or false), and
  % any property of a job, such as FileDependencies, Seed or GPUs.
  %
  % See also: createJob, parfeval, dfeval
  if nargin < 3
    print_usage();
  end
  if ~iscell(inputs)
    inputs = num2cell(inputs);
  end
  errors = struct('task', {}, 'message', {}, 'identifier', {}, 'stack', {});
  if isempty(inputs)
    results = cell(0, count);
    return;
  end
  options = jm__pairs(varargin);
  [retries, options] = jm__pairs_take(options, ...
                                      {'Retries', 'MaximumNumberOfRetries', 'MaximumRetries'}, ...
                                             3 * ~jm__pairs_take(options, {'AtMostOnce'}, false));
  [slot, results, failed] = jm__map_run(callee, count, inputs, ...
                                        all(cellfun('isclass', inputs(:), 'cell')), ...
                                               [{'Retries'; retries}, options]);
  if ~isempty(failed) && nargout < 2
    message = jm__tasks_failures(slot, failed, 'jmmap');
    if numel(failed) == numel(inputs)
      jm__job_destroy(slot);
    else
      job = jm__record(slot);
      message = sprintf(['%s\nThe other results: ' ...
                         'getAllOutputArguments(findJob(parcluster(''%s''), ''ID'', %d))'], ...
                        message, jm__record(job.cluster).profile, job.id);
    end
    error('jobmanager:taskFailed', '%s', message);
  elseif ~isempty(failed)
    errors = vertcat(jm__tasks_errors(slot, failed){:});
    [errors.task] = num2cell(failed){:};
  end
  jm__job_destroy(slot, true);
end
