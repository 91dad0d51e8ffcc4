function labSend(value, labs, tag)
  % labSend(value, labs)
  % labSend(value, labs, tag)
  %
  % Sends a value to one or more other labs, with a whole number as its tag (0 by default).
  % It returns without waiting for labReceive.
  %
  % See also: labReceive, labSendReceive, labBroadcast
  if nargin < 2
    print_usage();
  elseif nargin < 3
    tag = 0;
  end
  if ~isempty(labs)
    __jm__('lab_send', {value}, jm__lab_checked(labs, 'labSend', false), ...
           jm__checked('count', 'A tag', tag));
  end
end
