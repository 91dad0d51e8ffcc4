function reference = jm__pool_put(slot, bytes)
  % Gives a job an encoded value that many of its tasks use, and gives what they pass to
  % jm__pool_value. A small one is cheaper to send with each.
  if numel(bytes) <= 4096
    reference = {bytes};
    return;
  end
  reference = __jm__('blob_name', bytes);
  job = jm__record(slot);
  if ~any(strcmp(char(reference), job.stored))
    __jm__('blob_put', job.connection, job.id, reference, bytes);
    jm__record(slot, 'stored', [job.stored, {char(reference)}]);
  end
end
