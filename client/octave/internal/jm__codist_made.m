function array = jm__codist_made(local, layout, is_real)
  % A codistributed array. Octave makes a part real when its imaginary parts are 0, so `is_real`
  % says whether all parts are known to be. Like the layout, it must be the same on every lab.
  array = codistributed(struct('local', {local}, 'layout', layout, 'is_real', is_real), ...
                        'jm__fields');
end
