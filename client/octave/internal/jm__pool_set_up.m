function directory = jm__pool_set_up()
  % On a worker, before a job's first task: makes the calls that were for all of the pool's workers,
  % and that this Octave has not made. Gives the folder that tasks start in.
  steps = jm__session('served_pool').steps;
  for i = jm__pool_step() + 1:numel(steps)
    try
      evalc('jm__pool_step(i, steps{i});');
    catch failure
      jm__warn('setUpFailed', 'a call for all of the pool''s workers failed on %s: %s', ...
               getenv('JM_WORKER'), failure.message);
    end
  end
  [~, directory] = jm__pool_step();
  cd(directory);
  __jm__('keep_state');
end
