function previous = feature(varargin)
  % Has no effect. Programs call it to choose how MATLAB starts its local workers.
  previous = false;
end
