function variables = load(job, varargin)
  % load(job), load(job, 'x', 'y*'), variables = load(job, ...)
  %
  % Gets the variables that a batch job's script left.
  jm__slots_of(job, 'job', 'load', 1);
  found = fetchOutputs(job);
  if ~isscalar(found) || ~isstruct(found{1})
    error('jobmanager:invalid', 'load is for a job that batch made of a script: use fetchOutputs');
  end
  found = found{1};
  names = fieldnames(found)';
  if ~isempty(varargin)
    pattern = ['^(' strjoin(regexptranslate_each(varargin), '|') ')$'];
    unwanted = cellfun('isempty', regexp(names, pattern, 'once'));
    found = rmfield(found, names(unwanted));
  end
  if nargout
    variables = found;
    return;
  end
  for name = fieldnames(found)'
    assignin('caller', name{1}, found.(name{1}));
  end
end

function patterns = regexptranslate_each(wildcards)
  patterns = cellfun(@(each) regexptranslate('wildcard', each), wildcards, 'UniformOutput', false);
end
