function varargout = jm__codist_whole(name, varargin)
  % An operation that the labs do not share. Lab 1 gathers and does it, and deals out the arrays
  % that it gives. One on empty arrays moves nothing, and so needs no notice.
  if ~all(cellfun(@isempty, varargin(cellfun('isclass', varargin, 'codistributed'))))
    jm__gather_notice(strrep(name, 'jm__', ''));
  end
  inputs = cellfun(@(value) jm__codist_gather(value, 1), varargin, 'UniformOutput', false);
  [outputs, told] = deal(cell(1, max(nargout, 1)), []);
  if labindex() == 1
    try
      [outputs{:}] = feval(name, inputs{:});
      told = cellfun(@output_told, outputs, 'UniformOutput', false);
    catch failure
      told = struct('message', failure.message, 'identifier', failure.identifier);
    end
  end
  told = labBroadcast(1, told);
  if isstruct(told)
    error(told);
  end
  varargout = cellfun(@dealt, outputs, told, 'UniformOutput', false);
end

function told = output_told(output)
  told = {output};
  if (isnumeric(output) || islogical(output)) && ~isscalar(output)
    told = {output([]), size(output), ~iscomplex(output)};
  end
end

function result = dealt(output, told)
  if isscalar(told)
    jm__labs('made_scalar', true);
    result = told{1};
  else
    result = redistribute(jm__codist_held(output, 1, told));
  end
end
