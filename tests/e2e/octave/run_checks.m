function run_checks(handles)
  % Runs each check_* function with the default cluster, and exits with the number that failed.
  failures = 0;
  for handle = handles(strncmp(cellfun(@func2str, handles, 'UniformOutput', false), 'check_', 6))'
    began = time();
    try
      handle{1}(parcluster());
      printf('passed %s in %.1f s\n', func2str(handle{1}), time() - began);
    catch failure
      places = [{failure.stack.name}; {failure.stack.line}];
      printf('FAILED %s: %s\n%s', func2str(handle{1}), failure.message, ...
             sprintf('    %s:%d\n', places{:}));
      failures++;
    end
    fflush(stdout);
    resume(parcluster());
    delete(gcp('nocreate'));
    destroy(findJob(parcluster()));
  end
  exit(failures);
end
