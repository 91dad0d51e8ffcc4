function failure = fails(action, pattern)
  % Asserts that the action raises an error that fits, and gives it.
  try
    action();
  catch failure
    assert(~isempty(regexp(failure.message, pattern, 'once')), '"%s" lacks "%s"', ...
           failure.message, pattern);
    return;
  end
  error('no error from %s', func2str(action));
end
