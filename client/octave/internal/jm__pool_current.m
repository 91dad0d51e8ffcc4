function slot = jm__pool_current(opens)
  % The open pool, or 0. With `opens`, one is opened if need be, but never by a pool's own worker.
  slot = jm__session('pool');
  if ~slot && opens && isempty(jm__session('served_pool'))
    parpool();
    slot = jm__session('pool');
  end
end
