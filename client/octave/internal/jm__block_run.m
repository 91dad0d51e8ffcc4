function [variables, failure] = jm__block_run(place, text, variables, wanted)
  % Runs a block's text with these variables, as if in its own function. Gives all the variables at
  % its end, or those that are `wanted`. With two outputs an error is given, and not raised.
  if nargin < 4
    wanted = [];
  end
  constants = fieldnames(place.constants);
  for name = constants'
    variables.(name{1}) = place.constants.(name{1});
  end
  place.file = jm__code_location(place.file, 'origin', 'file');
  place.folder = regexprep(fileparts(place.file), '/private$', '');
  place.owner = owner(place.file);
  if ~isempty(place.class)
    [~] = meta.class.fromName(place.class);  % reads a classdef file, and with it its local functions
  end
  if nargout > 1
    text = ['jm__failure = []; try, ' text ' catch jm__failure, end'];
    wanted = ifelse(iscell(wanted), [wanted(:); {'jm__failure'}], []);
  end
  variables = __jm_tree__(place, text, variables, wanted);
  if nargout > 1
    failure = variables.jm__failure;
  end
  own = [constants; {'jm__failure'}];
  variables = rmfield(variables, own(isfield(variables, own)));
end

% The name by which a file that has subfunctions is called.
function name = owner(file)
  name = '';
  if ~isempty(jm__local_functions(file))
    name = strrep(regexp(file, '(/\+\w+)*/[^/]+$', 'match', 'once')(2:end - 2), '/', '.');
    name(name == '+') = [];
  end
end
