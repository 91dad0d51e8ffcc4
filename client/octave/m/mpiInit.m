function mpiInit(varargin)
  % mpiInit(...)
  %
  % Does nothing. The labs use no MPI, and a deadlock in an spmd block is always found.
  %
  % See also: labSend
end
