function future = parfeval(first, varargin)
  % See "help parfeval". This method is also called when only an argument is one of its objects.
  if nargin < 3
    error('jobmanager:invalid', 'parfeval takes a function, its number of outputs and its arguments');
  elseif ~isobject(first)
    future = jm__pool_call(jm__pool_current(true), first, varargin{1}, varargin(2:end));
  elseif isscalar(first) && strcmp(first.kind, 'pool')
    future = jm__pool_call(first.slot, varargin{1:2}, varargin(3:end));
  else
    jm__slots_of(first, 'pool', 'parfeval', 1);
  end
end
