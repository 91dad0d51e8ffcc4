function array = jm__elements_delete(array, varargin)
  array(varargin{:}) = [];
end
