function labs = jm__lab_checked(labs, caller, is_one)
  % Numbers of other labs.
  if ~isnumeric(labs) || (is_one && ~isscalar(labs)) || ~all(ismember(labs(:), 1:numlabs()))
    error('jobmanager:invalid', '%s: a lab is a whole number from 1 to numlabs, which is %d', ...
          caller, numlabs());
  elseif any(labs(:) == labindex())
    error('jobmanager:invalid', '%s: lab %d cannot exchange messages with itself', caller, ...
          labindex());
  end
  labs = double(labs);
end
