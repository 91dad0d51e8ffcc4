function future = FevalFuture()
  % A placeholder, for `futures(1:n) = parallel.FevalFuture` before a loop of parfeval.
  future = jm__objects('future', 0);
end
