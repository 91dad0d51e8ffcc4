function demote(varargin)
  % demote(cluster, job)
  %
  % Moves a job one place down the queue.
  %
  % See also: promote, findJob
  queue_move('demote', varargin{end});
end
