function yes = jm__pool_job_fits(pool_slot, slot, words)
  % Whether a job of the pool has the present code for these words, and the present folder, path
  % and set-up. Every call asks, so the files are read only when their times have changed.
  job = jm__record(slot);
  yes = ~job.destroyed && job.version == jm__record(pool_slot).version ...
        && strcmp(job.place, [pwd(), path()]);
  if ~yes
    return;
  end
  for typed = job.typed
    if ~jm__is_typed(typed{1}) || ~strcmp(jm__typed_text(typed{1}), typed{2})
      yes = false;
      return;
    end
  end
  if job.stamp ~= __jm__('files_stamp', job.stamped, false) && ~only_data_changed(slot)
    yes = code_check(slot, [job.known, words(:)']);
  elseif ~isempty(words) && ~all(lookup(job.known, words, 'b'))
    yes = words_check(slot, words(:)');
  end
end

% Programs write their results into the current folder, beside their code.
function yes = only_data_changed(slot)
  job = jm__record(slot);
  stamp = __jm__('files_stamp', job.stamped, false);
  yes = job.code_stamp == __jm__('files_stamp', job.stamped, true);
  if yes
    jm__record(slot, 'stamp', stamp);
  end
end

function yes = code_check(slot, words)
  job = jm__record(slot);
  listed = jm__dependencies_resolve(job.values);
  files = {job.code(~cellfun('isempty', {job.code.root})).origin};
  folders = [{pwd()}, listed.folders, listed.paths, jm__client_path().folders, ...
             cellfun(@fileparts, files, 'UniformOutput', false)];
  stamped = sprintf("%s\0", unique([files, folders]){:});
  stamps = [__jm__('files_stamp', stamped, false), __jm__('files_stamp', stamped, true)];
  yes = words_check(slot, words);
  if yes
    typed = job.code(cellfun('isempty', {job.code.root}));
    typed = [regexprep({typed.name}, '\.m$', ''); ...
             cellfun(@char, {typed.bytes}, 'UniformOutput', false)];
    jm__record(slot, 'stamped', stamped, 'stamp', stamps(1), 'code_stamp', stamps(2), ...
               'typed', reshape(typed, 2, []));
  end
end

function yes = words_check(slot, words)
  job = jm__record(slot);
  needed = jm__code_collect(words, jm__dependencies_resolve(job.values), ...
                            job.values.AutoAttachFiles);
  [found, at] = ismember({needed.origin}, {job.code.origin});
  yes = isempty(needed) || (all(found) && isequal({needed.bytes}, {job.code(at).bytes}));
  if yes
    jm__job_supply(slot, words);
    jm__record(slot, 'known', unique([job.known(1:end * (end < 2000)), words]));
  end
end
