function yes = jm__parfor_wanted()
  % Asked at every parfor. `jm octave` sets the variable, which its tasks may inherit.
  yes = jm__session('pool') || (~isempty(getenv('JM_OCTAVE_POOL')) && ~jm__session('current_job'));
end
