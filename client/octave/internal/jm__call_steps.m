function [inputs, rest] = jm__call_steps(steps)
  % The arguments in `.name(...)`, and the steps after them.
  has_inputs = numel(steps) > 1 && strcmp(steps(2).type, '()');
  inputs = [{}, steps(2:1 + has_inputs).subs];
  rest = steps(2 + has_inputs:end);
end
