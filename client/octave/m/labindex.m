function index = labindex()
  % index = labindex()
  %
  % This lab's number in an spmd block or a communicating job, from 1 to numlabs.
  % Elsewhere, 1.
  %
  % See also: numlabs, createParallelJob
  index = __jm__('lab_place');
end
