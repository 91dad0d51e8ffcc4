function varargout = jm__codistributor_method(name, scheme, varargin)
  % The methods of both kinds of codistributor.
  fields = struct(scheme);
  switch name
    case 'isComplete'
      varargout = {~isempty(fields.GlobalSize)};
    case 'isa'
      varargout = {strcmp(class(scheme), varargin{1}) | strcmp('codistributor', varargin{1})};
    case 'disp'
      [varargout{1:nargout}] = disp(fields);
    case 'subsref'
      [varargout{1:max(nargout, 1)}] = member(scheme, fields, varargin{1});
  end
end

% What MATLAB has as static methods arrives here too, on what the constructor gives by default.
function varargout = member(scheme, fields, steps)
  if ~strcmp(steps(1).type, '.')
    error('jobmanager:invalid', 'a codistributor is no array');
  end
  name = regexprep(steps(1).subs, {'WorkerGrid', '^default(LabGrid|BlockSize|Orientation)$'}, ...
                   {'LabGrid', '$1'});
  [inputs, rest] = jm__call_steps(steps);
  fields.Cached.GlobalSize = fields.GlobalSize;
  if isfield(fields, name)
    [varargout, rest] = deal({fields.(name)}, steps(2:end));
  elseif any(strcmp(name, {'unsetDimension', 'unsetPartition'}))
    varargout = {fields.(name(6:end))};
  elseif strcmp(name, 'defaultPartition')
    varargout = {jm__partition(jm__checked('count', 'The length', inputs{1}), numlabs())};
  elseif any(strcmp(name, {'globalIndices', 'isComplete'}))
    [varargout{1:nargout}] = feval(name, scheme, inputs{:});
  else
    error('jobmanager:invalid', 'a %s has no ''%s''', class(scheme), name);
  end
  if ~isempty(rest)
    varargout = {subsref(varargout{1}, rest)};
  end
end
