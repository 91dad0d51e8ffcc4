function c = subsasgn(c, steps, varargin)
  if strcmp(steps(1).type, '.')
    error('jobmanager:invalid', 'a Composite has no fields: set one lab''s value, as in c{1} = x');
  end
  chosen = labs_indexed(c, steps(1).subs)(:)';
  values = varargin;
  if numel(steps) > 1
    values = {subsasgn(subsref(c, steps(1)), steps(2:end), varargin{:})};
  end
  if strcmp(steps(1).type, '()') && ~iscell(values{1})
    error('jobmanager:invalid', 'c(...) = takes a cell of values: for one, write c{k} = x');
  elseif strcmp(steps(1).type, '()')
    values = values{1}(:)';
  end
  if ~isscalar(values) && numel(values) ~= numel(chosen)
    error('jobmanager:invalid', '%d values cannot go to %d labs', numel(values), numel(chosen));
  elseif ~isempty(chosen)
    [rising, last] = unique(chosen, 'last');
    c.remote = jm__remote_write(c.remote, 'this Composite', rising, values(min(last, end)));
    c.scalar = [];
  end
end
