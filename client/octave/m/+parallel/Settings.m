function settings = Settings()
  % A struct, so changing it has no effect. parfor opens a pool only under "jm octave".
  settings.Pool = struct('AutoCreate', ~isempty(getenv('JM_OCTAVE_POOL')), 'IdleTimeout', Inf, ...
                         'PreferredNumWorkers', Inf);
end
