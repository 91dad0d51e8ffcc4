function failure = jm__error_portable(caught, catcher)
  % On a worker, an error as the client is to see it: with the client's names for files, and only
  % the calls below the file that caught it.
  last = find([strcmp({caught.stack.file}, catcher), true], 1) - 1;
  stack = caught.stack(1:last)(:);
  for i = 1:numel(stack)
    stack(i).file = jm__code_location(stack(i).file, 'file', 'origin');
  end
  failure = struct('message', caught.message, 'identifier', caught.identifier, 'stack', stack);
  if isempty(failure.identifier)
    failure.identifier = 'jobmanager:taskError';
  end
end
