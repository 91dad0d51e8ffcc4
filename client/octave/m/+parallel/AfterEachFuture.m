classdef AfterEachFuture < handle
  % What afterEach and afterAll give for futures. Its function runs on the client.
  %
  % See also: afterEach, afterAll
  properties (SetAccess = private)
    Function
    NumOutputArguments
    Error = [];
    OutputArguments = cell(1, 0);
  end

  properties (Dependent)
    State
  end

  properties (Access = private)
    Sources
    AwaitsAll
    PassesFutures
    Pending
    Results
  end

  methods
    function self = AfterEachFuture(sources, awaits_all, callee, count, varargin)
      if nargin < 4 || ~is_function_handle(callee)
        error('jobmanager:invalid', ...
              'afterEach and afterAll take futures, a function handle and its number of outputs');
      end
      [passes, others] = jm__pairs_take(jm__pairs(varargin), {'PassFuture'}, false);
      if ~isempty(others)
        error('jobmanager:invalid', 'afterEach and afterAll have no option ''%s''', others{1});
      end
      self.Function = callee;
      self.NumOutputArguments = jm__checked('count', 'The number of outputs', count);
      self.Sources = sources;
      self.AwaitsAll = awaits_all;
      self.PassesFutures = jm__checked('switch', 'PassFuture', passes);
      self.Pending = 1:numel(sources);
      self.Results = cell(0, 1);
      jm__session('continuations', [jm__session('continuations'), {self}]);
      jm__callbacks_enable();
      jm__callbacks_run();
    end

    function state = get.State(self)
      jm__callbacks_run();
      state = ifelse(isempty(self.Pending), 'finished', 'queued');
    end

    function reached = wait(self, state, timeout)
      deadline = Inf;
      if nargin > 2
        deadline = time() + jm__checked('wait', 'The timeout', timeout);
      end
      while ~strcmp(self.State, 'finished') && time() < deadline
        builtin('pause', 0.01);
      end
      if nargout
        reached = isempty(self.Pending);
      end
    end

    function cancel(self)
      if ~isempty(self.Pending)
        self.Pending = [];
        self.Error = jm__error_shown(struct('message', 'the future was cancelled', 'identifier', ...
                                            'jobmanager:cancelled', 'stack', dbstack()([])));
      end
    end

    function varargout = fetchOutputs(self, varargin)
      wait(self);
      varargout = jm__outputs_stacked(self.Error, self.Results, nargout, varargin);
    end

    function future = afterEach(self, varargin)
      future = parallel.AfterEachFuture(self, false, varargin{:});
    end

    function future = afterAll(self, varargin)
      future = parallel.AfterEachFuture(self, true, varargin{:});
    end

    function disp(self)
      printf('  future on the client: State %s\n', self.State);
    end
  end

  methods (Hidden)
    % Makes the calls that are due, and says whether there are no more.
    function over = advance(self)
      pending = self.Pending;
      if ~isempty(pending) && isa(self.Sources, 'jmobject')
        states = get(self.Sources(pending), {'State'})';
      elseif ~isempty(pending)
        states = {self.Sources.State};
      else
        states = {};
      end
      ended = ismember(states, {'finished', 'destroyed'});
      if self.AwaitsAll && all(ended) && ~isempty(ended)
        self.Results = {call(self, self.Sources)};
        self.Pending = [];
      elseif ~self.AwaitsAll
        for i = pending(ended)
          self.Results{i, 1} = call(self, source_at(self, i));
          self.Pending = setdiff(self.Pending, i);
        end
      end
      over = isempty(self.Pending);
      if over && isempty(self.Error)
        self.OutputArguments = vertcat(self.Results{:});
      end
    end
  end

  methods (Access = private)
    function source = source_at(self, i)
      source = self.Sources;
      if isa(source, 'jmobject')
        source = source(i);
      end
    end

    function outputs = call(self, sources)
      outputs = cell(1, self.NumOutputArguments);
      try
        inputs = {sources};
        if ~self.PassesFutures && isa(sources, 'jmobject')
          results = get(sources, {'OutputArguments'});
          inputs = jm__outputs_stacked(vertcat(get(sources, {'Error'}){:}), results, ...
                                       min(cellfun('numel', results)), {});
        elseif ~self.PassesFutures
          inputs = cell(1, sources.NumOutputArguments);
          [inputs{:}] = fetchOutputs(sources);
        end
        callee = self.Function;
        if isempty(outputs)
          callee(inputs{:});
        else
          [outputs{:}] = callee(inputs{:});
        end
      catch failure
        if isempty(self.Error)
          self.Error = jm__error_shown(failure);
        end
      end
    end
  end
end
