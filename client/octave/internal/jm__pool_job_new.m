function slot = jm__pool_job_new(pool_slot, words, type, range)
  % A job of the pool, not yet on the manager, with the code for these words and for earlier jobs.
  % The pool's Octaves only ever gain code. When some has changed, fresh ones take their place.
  pool = jm__record(pool_slot);
  words = unique([words(:)', pool.step_words]);
  slot = jm__job_new(pool.cluster, type, [settings(pool_slot), {'NumWorkersRange', range}], false);
  try
    values = jm__record(slot).values;
    kept = union(words, pool.words)(:)';
    code = jm__code_collect(kept, jm__dependencies_resolve(values), values.AutoAttachFiles);
  catch failure
    jm__job_destroy(slot);
    rethrow(failure);
  end
  folders = jm__client_path().folders;
  if ~only_adds(pool.code, code) || ~all(ismember(pool.folders, folders))
    pool.generation++;
  end
  told = struct('runners', sprintf('%d.%d', pool_slot, pool.generation), 'steps', {pool.steps});
  jm__record(slot, 'pool', told, 'code', code, 'words', kept, 'known', kept, ...
             'earlier_futures', pool.calls, 'version', pool.version, 'place', [pwd(), path()], ...
             'stamp', NaN, 'code_stamp', NaN, 'stamped', '', 'typed', {});
  jm__record(pool_slot, 'jobs', [pool.jobs, slot], 'generation', pool.generation, 'code', code, ...
             'folders', folders, 'words', ifelse(numel(kept) <= 1000, kept, words));
end

% The personal cluster's workers see the client's files, so they stay in its folder.
function list = settings(pool_slot)
  pool = jm__objects('pool', pool_slot);
  values = get(pool, {'AttachedFiles', 'AdditionalPaths', 'AutoAttachFiles', 'EnvironmentVariables'});
  [files, paths, attaches, variables] = values{:};
  if jm__record(jm__record(pool_slot).cluster).personal
    listed = jm__dependencies_resolve(struct('FileDependencies', {files}, 'PathDependencies', {{}}));
    [files, paths] = deal({}, [listed.folders, paths(:)']);
  end
  variables = variables(~cellfun('isempty', cellfun(@getenv, variables, 'UniformOutput', false)));
  list = {'Name', 'parpool', 'AttachedFiles', files, 'AdditionalPaths', paths, ...
          'AutoAttachFiles', attaches, ...
          'env', cellfun(@(name) [name '=' getenv(name)], variables, 'UniformOutput', false)};
end

function yes = only_adds(old, new)
  yes = true;
  if ~isempty(old)
    [found, at] = ismember({old.origin}, {new.origin});
    yes = all(found) && isequal({old.bytes}, {new(at).bytes});
  end
end
