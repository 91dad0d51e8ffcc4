function reference = jm__pool_put(slot, bytes, reference)
  % Gives a job an encoded value that many of its tasks use, and gives what they pass to
  % jm__pool_value. A small one is cheaper to send with each. With no job, it only gives that.
  if nargin < 3 && numel(bytes) <= 4096
    reference = {bytes};
  elseif nargin < 3
    reference = __jm__('blob_name', bytes);
  end
  if slot && ~iscell(reference) && ~any(strcmp(char(reference), jm__record(slot).stored))
    job = jm__record(slot);
    __jm__('blob_put', job.connection, job.id, reference, bytes);
    jm__record(slot, 'stored', [job.stored, {char(reference)}]);
  end
end
