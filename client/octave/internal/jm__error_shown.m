function failure = jm__error_shown(failure)
  % An error as a property gives it: a struct on which failure.getReport() works.
  if ~isempty(failure)
    failure = struct('message', failure.message, 'identifier', failure.identifier, ...
                     'stack', failure.stack);
    failure.getReport = @(varargin) getReport(failure, varargin{:});
  end
end
