function start = ticBytes(pool)
  % ticBytes(pool)
  % start = ticBytes(pool)
  %
  % Starts counting the bytes of parfor and parfeval, for tocBytes.
  slot = jm__slots_of(pool, 'pool', 'ticBytes', 1);
  [counts(1), counts(2)] = __jm__('traffic');
  if nargout
    start = counts;
  else
    jm__record(slot, 'traffic', counts);
  end
end
