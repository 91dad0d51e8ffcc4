function groups = jm__by_state(objects, states)
  found = get(objects, {'State'});
  groups = cellfun(@(state) objects(strcmp(found, state), 1), states, 'UniformOutput', false);
end
