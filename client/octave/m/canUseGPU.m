function yes = canUseGPU()
  % yes = canUseGPU()
  %
  % Always false: Octave has no gpuArray.
  yes = false;
end
