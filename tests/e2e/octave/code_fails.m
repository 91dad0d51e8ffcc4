function failure = code_fails(code, pattern)
  % As `fails`, for statements that are run in the caller's workspace.
  failure = [];
  try
    evalin('caller', code);
  catch failure
  end
  assert(~isempty(failure), 'no error from %s', code);
  fails(@() rethrow(failure), pattern);
end
