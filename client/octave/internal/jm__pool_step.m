function varargout = jm__pool_step(steps, number)
  % On a worker, makes those of the calls that are for all of a pool's workers that this Octave has
  % not made, and keeps what they leave.
  %   directory = jm__pool_step(steps)            gives the folder that they ended in
  %   outcome = jm__pool_step(steps, number)      gives the outputs, error and diary of that one
  persistent outcomes = {};
  persistent directory = pwd();
  mlock();
  cd(directory);
  for i = numel(outcomes) + 1:numel(steps)
    outcomes{i} = step_run(steps{i});
    if ~isempty(outcomes{i}.failure) && (nargin < 2 || i ~= number)
      jm__warn('setUpFailed', 'a call for all of the pool''s workers failed on %s: %s', ...
               getenv('JM_WORKER'), outcomes{i}.failure.message);
    end
  end
  directory = pwd();
  __jm__('keep_state');
  varargout = {directory};
  if nargin > 1
    varargout = outcomes(number);
    outcomes{number}.outputs = {};
  end
end

function outcome = step_run(bytes)
  outcome = struct('outputs', {{}}, 'failure', [], 'diary', '');
  outcome.diary = evalc('[outcome.outputs, outcome.failure] = attempt(bytes);');
end

function [outputs, failure] = attempt(bytes)
  [outputs, failure] = deal({}, []);
  try
    call = __jm__('decode', bytes);
    [callee, count, inputs] = call{:};
    if count == 0
      call_apart(callee, inputs{:});
    else
      [outputs{1:count}] = feval(callee, inputs{:});
    end
  catch caught
    failure = jm__error_portable(caught, [mfilename('fullpath') '.m']);
  end
end

% The function may be `clear`.
function call_apart(varargin)
  feval(varargin{:});
end
