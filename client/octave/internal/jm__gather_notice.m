function jm__gather_notice(name)
  % Once a session for each operation. A pool's lab leaves that to its client.
  if iscell(jm__labs('gathered'))
    jm__labs('gathered', union(jm__labs('gathered'), {name})(:)');
  else
    jm__notice(['gathers:' name], ['''%s'' gathers this distributed array in one place, since ' ...
                                   'the labs cannot share that work'], name);
  end
end
