function about = jm__toolbox()
  % How this package answers programs that look for the toolbox whose functions it stands in for.
  about = struct('Name', 'Parallel Computing Toolbox', 'Version', '6.10', ...
                 'Release', '(jobmanager)', 'Date', '');
end
