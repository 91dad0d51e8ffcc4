classdef FevalFuture
  % A placeholder, for `futures(1:n) = parallel.FevalFuture` or `parallel.FevalFuture.empty` before
  % a loop of parfeval. Assigning it or to it gives an array of futures.
  properties (Hidden)
    kind = 'future';
    slot = 0;
    number = 0;
  end

  methods
    function self = FevalFuture()
      % Into an array that holds futures already, Octave copies the properties above, and warns.
      warning('off', 'Octave:classdef-to-struct');
    end

    function futures = subsasgn(self, path, value)
      futures = jmfuture(zeros(size(self)), 0);
      if ~isa(value, 'jmfuture')
        value = jmfuture();
      end
      futures(path.subs{:}) = value;
    end

    function futures = repmat(~, varargin)
      futures = jmfuture(repmat(0, varargin{:}), 0);
    end
  end

  methods (Static)
    function futures = empty(varargin)
      futures = jmfuture(zeros([varargin, {0}(nargin == 0)]{:}), 0);
    end
  end
end
