function id = jm__new_id()
  % A name that no other object has, in any Octave.
  persistent process = hash('md5', sprintf('%s %d %.6f', gethostname(), getpid(), time()))(1:16);
  persistent count = 0;
  mlock();
  id = sprintf('x%s_%d', process, ++count);
end
