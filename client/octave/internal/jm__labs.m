function value = jm__labs(name, value)
  % Gets or sets what a session knows of its pool's labs, or as a lab. `clear all` leaves it.
  persistent state = struct( ...
      'job', 0, ...              % the job whose tasks are the labs now, or 0
      'released', 0, ...         % or else the one whose results hold their values
      'saved', {{}}, ...         % those results, by lab, as far as they were read
      'tasks', [], ...           % each lab's task in that job
      'generation', 1, ...       % counts on when the labs' values are lost
      'keys', 0, 'freed', {{}}, ...
      'order', 0, 'ordered_at', 0, ...
      'is_idle', true, ...       % whether every lab has answered its last order
      'patience', 0, ...         % the seconds that they wait for the next
      'gathered', [], ...        % on a lab, a cell of the operations that gathered in this order
      'made_scalar', false, ...  % whether this block made a scalar of a codistributed array
      'in_drange', false);
  if nargin == 1
    value = state.(name);
  else
    mlock();
    state.(name) = value;
  end
end
