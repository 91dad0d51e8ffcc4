function array = saveobj(array)
  if ~isempty(array.remote)
    array.remote = jm__remote_detached(array.remote);
  end
end
