function jm__queue_listen(slot)
  % Has what this job's tasks send to queues delivered from now on.
  job = jm__record(slot);
  if ~job.mailbox
    jm__record(slot, 'mailbox', __jm__('queue_open', job.connection, job.id));
    jm__session('listened', [jm__session('listened'), slot]);
  end
end
