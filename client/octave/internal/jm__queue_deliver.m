function jm__queue_deliver(bytes)
  % Puts a message's values in their queues. jm__callbacks_run passes them on to afterEach.
  for sent = __jm__('decode_all', bytes)
    jm__queue_store('add', sent{1}{:});
  end
end
