function jm__job_supply(slot, words)
  % Gives a job that is on the manager the Constants that these words name, and listens to it if
  % they name a DataQueue. Such words start with #.
  for word = words(strncmp(words, '#', 1))(:)'
    if strcmp(word{1}, '#queue')
      % spmd reads its labs' mailbox itself.
      job = jm__record(slot);
      if isempty(job.pool) || ~strcmp(job.type, 'spmd')
        jm__queue_listen(slot);
      end
    elseif isfield(jm__shared(word{1}(2:end)), 'bytes')
      entry = jm__shared(word{1}(2:end));
      jm__pool_put(slot, entry.bytes, entry.reference);
    end
  end
end
