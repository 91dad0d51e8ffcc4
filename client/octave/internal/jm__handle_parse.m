function varargout = jm__handle_parse(varargin)
  % str2func, where there is no variable or subfunction for the handle to take for its own.
  varargout = {str2func(varargin{1})};
end
