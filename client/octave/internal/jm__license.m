function varargout = jm__license(varargin)
  % yes = license('test', feature)
  % [yes, why] = license('checkout', feature)
  %
  % Octave's own license. It also says yes to 'Distrib_Computing_Toolbox', by which programs ask
  % for the functions of the package jobmanager.
  if nargin == 2 && any(strcmpi(varargin{1}, {'test', 'checkout'})) ...
     && any(strcmpi(varargin{2}, {'Distrib_Computing_Toolbox', 'MATLAB_Distrib_Comp_Engine'}))
    varargout = {true, ''};
  else
    [varargout{1:nargout}] = __jm_object__('call', file_in_loadpath('license.m'), varargin{:});
  end
end
