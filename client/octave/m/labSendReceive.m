function received = labSendReceive(to, from, value, tag)
  % received = labSendReceive(to, from, value)
  % received = labSendReceive(to, from, value, tag)
  %
  % Sends a value to one lab and receives one from another, as in a ring. Either lab may be [].
  %
  % See also: labSend, labReceive
  if nargin < 3
    print_usage();
  elseif nargin < 4
    tag = 0;
  end
  if isequal(to, from, labindex())
    received = value;
    return;
  end
  labSend(value, to, tag);
  received = [];
  if ~isempty(from)
    received = labReceive(from, tag);
  end
end
