function value = labBroadcast(sender, value)
  % value = labBroadcast(sender, value)   on the lab that sends
  % value = labBroadcast(sender)          on the others
  %
  % Gives every lab the sender's value.
  %
  % See also: gop, labSend
  sender = jm__lab_root(sender, 'labBroadcast');
  if sender ~= labindex()
    value = __jm__('lab_receive', sender, jm__lab_collective_tag());
  elseif nargin < 2
    error('jobmanager:invalid', 'labBroadcast: the lab that sends must give a value');
  elseif numlabs() > 1
    __jm__('lab_send', {value}, [1:sender - 1, sender + 1:numlabs()], jm__lab_collective_tag());
  end
end
