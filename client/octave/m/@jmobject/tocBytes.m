function bytes = tocBytes(pool, start)
  % bytes = tocBytes(pool)
  % bytes = tocBytes(pool, start)
  %
  % The bytes sent and received since ticBytes, as one row for all workers.
  slot = jm__slots_of(pool, 'pool', 'tocBytes', 1);
  if nargin < 2
    start = jm__record(slot).traffic;
  end
  if isempty(start)
    error('jobmanager:invalid', 'call ticBytes before tocBytes');
  elseif nargout
    bytes = ticBytes(pool) - start;
  else
    printf('  %d bytes sent to workers, %d received from them\n', ticBytes(pool) - start);
  end
end
