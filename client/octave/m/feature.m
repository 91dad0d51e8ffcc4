function value = feature(name, varargin)
  % count = feature('numcores')
  % pid = feature('getpid')
  %
  % The cores that this Octave may use on this machine, or its process id. A cluster's size is
  % parcluster().NumWorkers.
  if nargin == 0 || ~any(strcmpi(name, {'numcores', 'getpid'}))
    error('jobmanager:invalid', 'feature knows only ''numcores'' and ''getpid''');
  end
  value = ifelse(strcmpi(name, 'getpid'), getpid(), nproc('current'));
end
