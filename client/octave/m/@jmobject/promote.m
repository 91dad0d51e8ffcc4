function promote(varargin)
  % promote(cluster, job)
  %
  % Moves a job one place up the queue. Only an admin moves one past another user's.
  %
  % See also: demote, findJob
  queue_move('promote', varargin{end});
end
