classdef FevalOnAllFuture < handle
  % What parfevalOnAll gives. Its outputs have a row for each worker.
  %
  % See also: parfevalOnAll
  properties (SetAccess = private)
    Function
    NumOutputArguments
    InputArguments
  end

  properties (Dependent)
    State
    OutputArguments
    Error
    Diary
  end

  properties (Access = private)
    Job
    Outcomes = [];
  end

  methods
    function self = FevalOnAllFuture(job, callee, count, inputs)
      self.Job = jm__objects('job', job);
      self.Function = callee;
      self.NumOutputArguments = count;
      self.InputArguments = inputs;
    end

    function state = get.State(self)
      state = get(self.Job, 'State');
    end

    function outputs = get.OutputArguments(self)
      found = outcomes(self);
      outputs = cell(1, 0);
      if ~isempty(found) && isempty([found.failure])
        outputs = vertcat(found.outputs);
      end
    end

    function failures = get.Error(self)
      found = outcomes(self);
      failures = cellfun(@jm__error_shown, {found.failure}', 'UniformOutput', false);
      failures = failures(~cellfun('isempty', failures));
    end

    function texts = get.Diary(self)
      found = outcomes(self);
      texts = {found.diary}';
    end

    function varargout = wait(self, varargin)
      [varargout{1:nargout}] = waitForState(self.Job, varargin{:});
    end

    function cancel(self)
      cancel(self.Job);
    end

    function varargout = fetchOutputs(self, varargin)
      wait(self);
      found = outcomes(self);
      varargout = jm__outputs_stacked([found.failure], {found.outputs}', nargout, varargin);
    end

    function future = afterEach(self, varargin)
      future = parallel.AfterEachFuture(self, false, varargin{:});
    end

    function future = afterAll(self, varargin)
      future = parallel.AfterEachFuture(self, true, varargin{:});
    end

    function disp(self)
      printf('  future on all workers: State %s\n', self.State);
    end
  end

  methods (Access = private)
    function found = outcomes(self)
      if isempty(self.Outcomes) && strcmp(self.State, 'finished')
        tasks = get(self.Job, 'Tasks');
        [failures, outputs] = deal(get(tasks, {'Error'}), get(tasks, {'OutputArguments'}));
        for i = find(~cellfun('isempty', failures))'
          failure = rmfield(failures{i}, 'getReport');
          outputs{i} = {struct('outputs', {{}}, 'failure', failure, 'diary', '')};
        end
        outputs = [outputs{:}];
        self.Outcomes = [outputs{:}];
      end
      found = self.Outcomes;
      if isempty(found)
        found = struct('outputs', {}, 'failure', {}, 'diary', {});
      end
    end
  end
end
