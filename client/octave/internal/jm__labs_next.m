function [kind, task, order, value] = jm__labs_next(timeout)
  % The labs' next message, as 'labs_next' gives it. What they send to a DataQueue goes there.
  try
    [kind, task, order, value] = __jm__('labs_next', timeout);
  catch failure
    if ~strcmp(failure.identifier, 'jobmanager:notFound')
      rethrow(failure);
    end
    [kind, task, order, value] = deal('ended', 0, 0, []);
  end
  if strcmp(kind, 'queued')
    jm__queue_deliver(value);
  end
  if any(strcmp(kind, {'queued', 'none'}))
    jm__callbacks_run();
  end
end
