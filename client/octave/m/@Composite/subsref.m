function varargout = subsref(c, steps)
  if strcmp(steps(1).type, '.')
    error('jobmanager:invalid', ...
          'a Composite has no fields: take one lab''s value, as in c{1}.%s', ...
          steps(1).subs);
  end
  chosen = labs_indexed(c, steps(1).subs);
  lacking = chosen(cellfun('isempty', c.remote.keys(chosen)));
  if ~isempty(lacking)
    error('jobmanager:invalid', 'this Composite has no value on lab %d', lacking(1));
  end
  values = cell(size(chosen));
  if ~isempty(chosen)
    [rising, ~, at] = unique(chosen(:)');
    values(:) = jm__remote_read(c.remote, 'this Composite', rising)(at);
  end
  varargout = ifelse(strcmp(steps(1).type, '{}'), values, {values});
  if numel(steps) > 1 && ~isscalar(varargout)
    error('jobmanager:invalid', 'only one lab''s value can be indexed further');
  elseif numel(steps) > 1
    varargout = {subsref(varargout{1}, steps(2:end))};
  end
  varargout = jm__list(varargout, nargout);
end
