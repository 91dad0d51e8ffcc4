function pool = backgroundPool()
  % pool = backgroundPool()
  %
  % The same as gcp(): there is one pool, of processes.
  pool = gcp();
end
