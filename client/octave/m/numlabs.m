function count = numlabs()
  % count = numlabs()
  %
  % How many labs run this spmd block or communicating job. Elsewhere, 1.
  %
  % See also: labindex, createParallelJob
  [~, count] = __jm__('lab_place');
end
