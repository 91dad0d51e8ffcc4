function yes = jm__array_type(name, value, varargin)
  % A test of the type of a distributed or codistributed array's elements.
  yes = feval(name, jm__array_sample(value), varargin{:});
  if strcmp(name, 'isa')
    yes |= strcmp(class(value), varargin{1});
  elseif any(strcmp(name, {'isreal', 'iscomplex'})) && is_complex(value)
    yes = strcmp(name, 'iscomplex');
  end
end

function yes = is_complex(value)
  if strcmp(class(value), 'distributed')
    yes = struct(value).is_complex;
  else
    yes = ~jm__codist_is_real(value, true);
  end
end
