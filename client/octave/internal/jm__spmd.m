function [done, assigned] = jm__spmd(block, variables)
  % Runs an spmd block on the labs. What it assigns stays there, and the client gets Composites.
  code = jm__block_code(block);
  if ~isempty(code.unfit)
    error('jobmanager:invalid', 'this spmd block cannot run on the labs: %s', code.unfit);
  end
  [plain, remotes] = variables_sort(variables);
  labs = labs_choose(block.header, remotes, code.reads);
  if labs(1) > 0
    [bytes, words] = __jm__('encode', plain);
    plain = jm__pool_put(jm__labs_ready([code.words(:)', words]), bytes);
  end
  results = cellfun(@(~) jm__remote_new(labs), code.writes, 'UniformOutput', false);
  inputs = {code.place, code.text, plain, keys_taken(remotes, labs, code.writes), code.writes, ...
            cellfun(@(remote) remote.keys{1}, results, 'UniformOutput', false)};
  [described, failure] = jm__labs_order(labs, 'jm__spmd_run', {inputs}, 1);
  if ~isempty(failure)
    failure_raise(failure);
  end
  described = vertcat(described{:});
  [done, assigned] = deal(true, struct());
  for i = 1:numel(results)
    assigned.(code.writes{i}) = jm__remote_wrapped(results{i}, described(:, i)');
  end
end

function [plain, remotes] = variables_sort(variables)
  remotes = struct();
  for [value, name] = variables
    if isobject(value) && any(strcmp(class(value), {'Composite', 'distributed'}))
      remotes.(name) = struct(value).remote;
    end
  end
  plain = rmfield(variables, fieldnames(remotes));
end

% A block runs where the values that it reads are, if its header allows that.
function labs = labs_choose(header, remotes, reads)
  for [remote, name] = remotes
    labs = jm__remote_labs(remote);
    if ~isempty(labs) && any(strcmp(name, reads)) && allows(header, nnz(labs))
      return;
    end
  end
  labs = jm__labs_chosen(header, 'spmd');
end

function yes = allows(header, count)
  yes = isempty(header) || (all(cellfun(@isnumeric, header)) ...
                            && isequal(header{1} <= count, count <= header{end}, true));
end

% A value from other labs is no obstacle to a block that assigns its variable anew.
function keys = keys_taken(remotes, labs, writes)
  keys = struct();
  for [remote, name] = remotes
    if isequal(jm__remote_labs(remote), labs)
      keys.(name) = remote.keys;
    elseif ~any(strcmp(name, writes))
      error('jobmanager:invalid', '''%s'' is on %d labs, but this spmd block runs on %d', name, ...
            nnz(jm__remote_labs(remote, ['''' name ''''])), nnz(labs));
    end
  end
end

function failure_raise(failure)
  if isfield(failure, 'stack')
    failure.message = sprintf('lab %d: %s%s', failure.lab, failure.message, ...
                              jm__error_place(failure));
  end
  error(rmfield(failure, 'lab'));
end
