function c = saveobj(c)
  c.remote = jm__remote_detached(c.remote);
end
