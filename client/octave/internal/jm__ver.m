function varargout = jm__ver(varargin)
  % list = ver()
  % about = ver(package)
  %
  % Octave's own ver. With an output it also knows 'parallel' and 'distcomp', by which programs
  % ask for the functions of the package jobmanager.
  if nargin == 1 && any(strcmpi(varargin{1}, {'parallel', 'distcomp'})) ...
     && isempty(pkg('list', varargin{1}))
    varargout = {jm__toolbox()};
    return;
  end
  [varargout{1:nargout}] = __jm_object__('call', file_in_loadpath('ver.m'), varargin{:});
  if nargin == 0 && nargout > 0
    for [value, name] = jm__toolbox()
      varargout{1}(numel(varargout{1}) + strcmp(name, 'Name')).(name) = value;
    end
  end
end
