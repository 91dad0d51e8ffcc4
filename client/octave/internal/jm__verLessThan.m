function yes = jm__verLessThan(varargin)
  % yes = verLessThan(package, version)
  %
  % Octave's own verLessThan. Programs choose between matlabpool and parpool by the version of
  % 'distcomp', 'parallel' or 'matlab', so those count as the first release that had DataQueue.
  if nargin == 2 && any(strcmpi(varargin{1}, {'parallel', 'distcomp', 'matlab'})) ...
     && isempty(pkg('list', varargin{1}))
    yes = compare_versions(ifelse(strcmpi(varargin{1}, 'matlab'), '9.2', jm__toolbox().Version), ...
                           varargin{2}, '<');
  else
    yes = __jm_object__('call', file_in_loadpath('verLessThan.m'), varargin{:});
  end
end
