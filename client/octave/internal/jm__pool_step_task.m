function outcome = jm__pool_step_task(number, bytes)
  % The task of parfevalOnAll. The job has the steps before this one.
  jm__record(jm__session('current_job'), 'is_for_all', true);
  outcome = jm__pool_step([jm__session('served_pool').steps, {bytes}], number);
end
