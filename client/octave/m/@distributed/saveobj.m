function value = saveobj(value)
  value.remote = jm__remote_detached(value.remote);
end
