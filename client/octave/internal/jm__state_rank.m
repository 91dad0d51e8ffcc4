function rank = jm__state_rank(state)
  % A state's place in a job's life; 0 for one that is unknown.
  [~, rank] = ismember(state, {'pending', 'queued', 'running', 'finished', 'destroyed'});
end
