function [ready, source, tag] = labProbe(varargin)
  % [ready, source, tag] = labProbe(...)
  %
  % Whether labReceive, with the same arguments, has a value to give at once.
  %
  % See also: labReceive
  [source, tag] = jm__lab_filter('labProbe', varargin{:});
  [source, tag] = __jm__('lab_probe', source, tag);
  ready = source > 0;
  if ~ready
    [source, tag] = deal([]);
  end
end
