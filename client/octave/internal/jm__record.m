function found = jm__record(slot, varargin)
  % What this session knows of a cluster, job, pool or worker. An object holds only a slot here.
  %   slot = jm__record(0, struct)    r = jm__record(slot)    jm__record(slot, field, value, ...)
  persistent records = {};
  % Each session counts from its own number, so an object loaded from a file means no other job.
  persistent base = 2^24 * hex2dec(hash('md5', sprintf('%d %.6f', getpid(), time()))(1:7));
  if slot == 0 && nargin > 1
    mlock();
    records{end + 1} = varargin{1};
    found = base + numel(records);
  elseif slot == 0
    error('jobmanager:invalid', 'this element of the array was never assigned');
  elseif slot <= base || slot > base + numel(records)
    error('jobmanager:otherSession', 'this object is from another session: get it with findJob');
  elseif nargin == 1
    found = records{slot - base};
  else
    for i = 1:2:numel(varargin)
      records{slot - base}.(varargin{i}) = varargin{i + 1};
    end
  end
end
