classdef Future < parallel.FevalFuture
  % The same as parallel.FevalFuture.
end
