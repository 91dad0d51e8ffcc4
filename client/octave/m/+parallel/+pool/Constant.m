classdef Constant < handle
  % constant = parallel.pool.Constant(value)
  % constant = parallel.pool.Constant(F)
  % constant = parallel.pool.Constant(F, cleanup)
  % constant = parallel.pool.Constant(composite)
  %
  % A value that each worker gets once, and keeps as constant.Value until the constant is cleared.
  % With a function handle, each worker calls F() for its own value, and at the end cleanup(value).
  %
  % See also: parpool, parfevalOnAll
  properties (Dependent)
    Value
  end

  properties (Hidden)
    Id = '';
    Source
    Words = {}; % that name the code and the bytes that it needs
  end

  properties (Hidden, Transient)
    Farewell = []; % only the original has one
  end

  methods
    function self = Constant(value, cleanup)
      if nargin == 0
        value = [];
      end
      if nargin < 2
        cleanup = [];
      elseif ~is_function_handle(value) || ~is_function_handle(cleanup)
        error('jobmanager:invalid', 'a Constant with a cleanup takes two function handles');
      end
      self.Id = jm__new_id();
      [self.Source, self.Words, self.Farewell] = jm__constant_new(self.Id, value, cleanup);
    end

    function value = get.Value(self)
      value = jm__constant_value(self.Id, self.Source);
    end

    function delete(self)
      self.Farewell = [];
    end

    function disp(self)
      printf('  parallel.pool.Constant\n');
    end
  end
end
