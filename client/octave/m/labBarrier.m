function labBarrier()
  % labBarrier()
  %
  % Waits until every lab has called it.
  %
  % See also: labBroadcast
  jm__lab_gather([], 1);
  labBroadcast(1, []);
end
