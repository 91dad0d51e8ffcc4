function outcome = jm__pool_step_task(number, bytes)
  % The task of parfevalOnAll. The job has the steps before this one.
  outcome = jm__pool_step([jm__session('served_pool').steps, {bytes}], number);
end
