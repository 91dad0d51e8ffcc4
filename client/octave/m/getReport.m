function report = getReport(failure, kind, varargin)
  % report = getReport(failure)
  % report = getReport(failure, 'basic')
  %
  % The message of an error that was caught, or of a task's or future's Error. Unless it is
  % 'basic', a line follows for each call that led there. 'hyperlinks' is accepted, and ignored.
  if nargin == 0 || ~isscalar(failure) || ~(isobject(failure) || isfield(failure, 'message'))
    error('jobmanager:invalid', 'getReport takes one error');
  end
  report = failure.message;
  if (nargin < 2 || ~strcmpi(kind, 'basic')) && (isobject(failure) || isfield(failure, 'stack'))
    for call = failure.stack(:)'
      report = sprintf('%s\n  in %s (%s, line %d)', report, call.name, call.file, call.line);
    end
  end
end
