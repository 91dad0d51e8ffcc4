function array = jm__deletion(array, varargin)
  array(varargin{:}) = [];
end
