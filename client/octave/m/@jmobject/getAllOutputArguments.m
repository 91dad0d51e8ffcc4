function outputs = getAllOutputArguments(job)
  % outputs = getAllOutputArguments(job)
  %
  % Gives a cell with a row for each task, in order, and a column for each output. The row of a
  % task that failed or has not finished is all [], and a short row is padded with [].
  % It does not wait, and a failed task raises no error: look at the tasks' ErrorMessage.
  %
  % See also: waitForState, fetchOutputs
  outputs = jm__job_outputs(jm__slots_of(job, 'job', 'getAllOutputArguments', 1));
end
