function jm__notice(id, varargin)
  % A warning that is given once in a session.
  noticed = jm__session('noticed');
  if ~any(strcmp(id, noticed))
    jm__session('noticed', [noticed, {id}]);
    jm__warn(id, varargin{:});
  end
end
