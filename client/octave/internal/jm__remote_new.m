function remote = jm__remote_new(labs)
  % A new name for a value on each of these labs. They free it once no copy of `remote` is left.
  number = jm__labs('keys') + 1;
  jm__labs('keys', number);
  is_here = labs(1) == 0;
  key = sprintf('%s%d', ifelse(is_here, 'here', 'key'), number);
  guard = onCleanup(@() jm__remote_free(key));
  each = ones(1, numel(labs));
  remote = struct('keys', {{key}(each)}, 'guards', {{guard}(each)}, ...
                  'generation', ~is_here * jm__labs('generation'));
end
