function count = gpuDeviceCount(varargin)
  % count = gpuDeviceCount()
  %
  % Always 0: Octave has no gpuArray. Programs that find the parallel functions ask this next.
  count = 0;
end
