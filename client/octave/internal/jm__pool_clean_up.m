function jm__pool_clean_up(slot, ids)
  % Has the workers run these Constants' cleanup functions. Programs go on to read the files that
  % those close, so it waits, but not for as long as a busy cluster could take.
  jm__record(slot, 'cleanups', setdiff(jm__record(slot).cleanups, ids)(:)');
  if ~isempty(ids) && ~isempty(jm__record(slot).jobs)
    wait(jm__pool_call_all(slot, 'cellfun', 0, 'jm__constant_drop', ids), 'finished', 60);
  end
end
