function result = jm__distributed_new(name, varargin)
  % zeros(n, 'like', D), zeros(n, 'distributed') and their kin.
  result = jm__distributed_call('jm__codist_new', name, varargin{:});
end
