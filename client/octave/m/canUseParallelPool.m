function yes = canUseParallelPool()
  % yes = canUseParallelPool()
  %
  % True, but on a pool's own worker.
  yes = isempty(jm__session('served_pool'));
end
