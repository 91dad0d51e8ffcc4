function value = jm__lab_store(action, varargin)
  % The values that a lab keeps for its client, by key.
  %   value = ('get', key)    ('put', key, value)    ('free', keys)    ('clear')
  %   saved = ('save')        lab = ('held', job)    ('restore', job, lab, saved)
  persistent values = struct();
  persistent refusals = struct();  % why a value did not come along from another Octave
  persistent owner = [0, 0];       % the job and the lab whose values these are
  persistent generators = {};
  mlock();
  value = [];
  switch action
    case 'get'
      if isfield(refusals, varargin{1})
        error('jobmanager:labLost', 'a value was lost when its lab moved to another Octave: %s', ...
              refusals.(varargin{1}));
      end
      value = values.(varargin{1});
    case 'put'
      values.(varargin{1}) = varargin{2};
    case 'free'
      values = rmfield(values, varargin{1}(isfield(values, varargin{1})));
    case 'clear'
      [values, refusals, owner, generators] = deal(struct(), struct(), [0, 0], {});
    case 'save'
      % Every task starts with a seed of its own.
      generators = {rand('state'), randn('state')};
      [bytes, failures] = each_converted(values, 'encode', refusals);
      value = struct('bytes', bytes, 'refusals', failures, 'generators', {generators});
    case 'held'
      value = owner(2) * (owner(1) == varargin{1});
      if ~value
        jm__lab_store('clear');
      end
    case 'restore'
      [owner, saved] = deal([varargin{1:2}], varargin{3});
      jm__worker_index(); % which keeps this lab's number for the pool's other work
      if ~isempty(saved)
        [values, refusals] = each_converted(saved.bytes, 'decode', saved.refusals);
        generators = saved.generators;
      end
      if ~isempty(generators)
        rand('state', generators{1});
        randn('state', generators{2});
      end
  end
end

function [converted, refusals] = each_converted(values, command, refusals)
  converted = struct();
  for key = fieldnames(values)'
    try
      converted.(key{1}) = __jm__(command, values.(key{1}));
    catch failure
      refusals.(key{1}) = failure.message;
    end
  end
end
