function [value, source, tag] = labReceive(varargin)
  % [value, source, tag] = labReceive()
  % ... = labReceive(source)
  % ... = labReceive(source, tag)
  % ... = labReceive('any', tag)
  %
  % Waits for a value from another lab. Those from one lab come in the order that they were sent.
  % Waiting for a lab that has finished is an error.
  %
  % See also: labSend, labProbe
  [source, tag] = jm__lab_filter('labReceive', varargin{:});
  [value, source, tag] = __jm__('lab_receive', source, tag);
end
