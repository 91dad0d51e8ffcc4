function varargout = jm__is_typed(varargin)
  % Whether a name is that of a function that was defined in a script or at the prompt. There is no
  % variable here that `exist` could take it for.
  varargout = {exist(varargin{1}) == 103};
end
