function jm__queue_collect(seconds)
  % Takes what has been sent to this Octave's queues. If nothing has, it may wait those seconds.
  listened = jm__session('listened');
  if __jm__('current_task') && isempty(listened)
    mailbox_empty(0, seconds);
    return;
  elseif isempty(listened)
    builtin('pause', seconds);
  end
  for slot = listened
    try
      ended = jm__record(slot).mailbox ...
              && mailbox_empty(jm__record(slot).mailbox, seconds / numel(listened));
    catch failure
      if ~strcmp(failure.identifier, 'jobmanager:notFound')
        rethrow(failure);
      end
      ended = true;
    end
    if ended
      jm__queue_forget(slot);
    end
  end
end

function ended = mailbox_empty(mailbox, seconds)
  do
    [bytes, kind] = __jm__('queue_receive', mailbox, seconds);
    seconds = 0;
    if strcmp(kind, 'queue')
      jm__queue_deliver(bytes);
    end
    ended = strcmp(kind, 'ended');
  until ended || strcmp(kind, 'none')
end
