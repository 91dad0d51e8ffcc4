function result = jm__array_call(kind, name, varargin)
  % Calls a function of codistributed arrays, on the labs if they are 'distributed' ones.
  if strcmp(kind, 'distributed')
    result = jm__distributed_call(name, varargin{:});
  else
    result = feval(name, varargin{:});
  end
end
