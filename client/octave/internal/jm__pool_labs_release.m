function jm__pool_labs_release(pool_slot, closing)
  % Has the labs that spmd keeps running give their slots back.
  release = jm__record(pool_slot).labs_release;
  jm__record(pool_slot, 'labs_release', []);
  if ~isempty(release)
    release(closing);
  end
end
