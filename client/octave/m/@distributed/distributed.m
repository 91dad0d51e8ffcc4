function made = distributed(value, option)
  % D = distributed(X)
  % D = distributed(C, dim)
  % D = distributed.rand(m, n)
  % D = zeros(m, n, 'distributed')
  %
  % An array whose columns are dealt among the pool's labs, which work on it together. It comes from
  % a plain array, from the parts in a Composite, or from zeros, ones, eye, rand, randn, randi, Inf,
  % NaN, true, false, cell, colon, linspace, speye, sprand or sprandn. In an spmd block it is a
  % codistributed array.
  %
  % Element-wise operations, reductions, indexing, transpose and * stay on the labs. Others gather
  % it, with a notice, or are an error.
  %
  % See also: gather, codistributed, Composite
  if nargin == 0
    made = class(struct('remote', [], 'size', [0, 0], 'sample', [], 'is_complex', false), ...
                 'distributed');
  elseif nargin == 2 && strcmp(option, 'jm__fields')
    made = class(value, 'distributed');
  elseif strcmp(class(value), 'distributed')
    made = value;
  elseif strcmp(class(value), 'Composite') && nargin == 2
    made = jm__distributed_joined(struct(value).remote, ...
                                  jm__checked('workers', 'The dimension', option));
  elseif nargin == 1 && ~isobject(value) && ~is_function_handle(value)
    made = jm__distributed_dealt(value);
  else
    error('jobmanager:invalid', 'distributed takes an array, or a Composite and a dimension');
  end
end
