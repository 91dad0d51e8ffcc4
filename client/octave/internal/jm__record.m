function found = jm__record(slot, varargin)
  % What this session knows of a cluster, job, pool or worker. An object holds only a slot here.
  %   slot = record(0, struct)    r = record(slot)    record(slot, field, value, ...)
  persistent records = {};
  if nargin == 1
    if slot == 0
      error('jobmanager:invalid', 'this element of the array was never assigned');
    end
    found = records{slot};
  elseif slot == 0
    mlock();
    found = numel(records) + 1;
    records{found} = varargin{1};
  else
    for i = 1:2:numel(varargin)
      records{slot}.(varargin{i}) = varargin{i + 1};
    end
  end
end
