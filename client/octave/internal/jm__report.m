function found = jm__report(what, varargin)
  % One of libjm's reports. A list is a row of cells.
  found = jsondecode(__jm__(['report_' what], varargin{:}));
  if any(strcmp(what, {'profiles', 'managers'}))
    found = as_cells(found);
  elseif strcmp(what, 'cluster')
    found.workers = as_cells(found.workers);
  end
end

function list = as_cells(list)
  if ~iscell(list)
    list = num2cell(list);
  end
  list = list(:)';
end
