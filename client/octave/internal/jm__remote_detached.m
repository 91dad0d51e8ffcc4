function remote = jm__remote_detached(remote)
  % As it is saved, or sent within another value: it names no lab's value any more.
  if ~isempty(remote)
    remote.guards(:) = {[]};
    remote.generation = NaN;
    jm__notice('remoteSaved', ['a Composite or a distributed array is saved or sent without ' ...
                               'its values, which stay on the labs: gather them first']);
  end
end
