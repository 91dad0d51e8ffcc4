classdef jm__codistributor
  % What both kinds of codistributor share. methods.txt adds zeros and its kin.
  properties (Hidden, SetAccess = protected)
    Cached = struct('GlobalSize', []);
  end

  methods
    function yes = isComplete(self)
      yes = ~isempty(self.Cached.GlobalSize);
    end

    function varargout = globalIndices(self, varargin)
      if ~isComplete(self)
        error('jobmanager:invalid', 'globalIndices needs a codistributor with the global size');
      end
      layout = jm__layout_of(self, self.Cached.GlobalSize);
      [varargout{1:max(nargout, 1)}] = globalIndices(jm__codist_made([], layout, true), ...
                                                     varargin{:});
    end
  end
end
