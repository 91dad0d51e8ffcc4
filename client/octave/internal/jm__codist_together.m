function jm__codist_together(name)
  % For what all labs must do at the same point. In a drange loop each is at another.
  if jm__labs('in_drange')
    error('jobmanager:invalid', ['%s needs all labs, so a loop over drange cannot use it on a ' ...
                                 'codistributed array'], name);
  end
end
