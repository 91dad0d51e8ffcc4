function value = jm__session(name, value)
  % Gets or sets what there is one of in a session. `clear all` leaves it.
  persistent state = struct('clusters', [], 'pool', 0, 'drafts', [], 'watched', [], ...
                            'noticed', {{}}, 'current_job', 0, 'leaves', false, ...
                            'hooked', false, 'served_pool', [], ...
                            'code', struct('origin', {}, 'name', {}, 'file', {}), ...
                            'workers', struct('cluster', {}, 'name', {}, 'slot', {}));
  if nargin == 1
    value = state.(name);
  else
    mlock();
    state.(name) = value;
  end
end
