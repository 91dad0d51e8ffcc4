function jm__queue_forget(slot)
  % Stops listening to a job.
  mailbox = jm__record(slot).mailbox;
  if mailbox
    jm__record(slot, 'mailbox', 0);
    jm__session('listened', setdiff(jm__session('listened'), slot));
    __jm__('queue_close', mailbox);
  end
end
