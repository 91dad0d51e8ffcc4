function varargout = jm__composite_call(name, varargin)
  % A Composite is no operand, but for one that holds the scalar of a codistributed array's
  % reduction, which stands for a distributed array of one element.
  for i = find(cellfun('isclass', varargin, 'Composite'))
    varargin{i} = struct(varargin{i}).scalar;
    if isempty(varargin{i})
      error('jobmanager:invalid', ['%s cannot take a Composite: take one lab''s value, as in ' ...
                                   'c{1}, or all, as in [c{:}]'], name);
    end
  end
  [varargout{1:nargout}] = feval(name, varargin{:});
end
