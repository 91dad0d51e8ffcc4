function plan = jm__parfor_classify(block, code, counter, known)
  % Sorts a loop's variables, given the names that are variables before it, into `broadcast`,
  % `sliced`, `reduced`, and `kept`: those that it only assigns. The rest are temporary.
  % Gives the `text` that runs a chunk, or in `unfit` why the iterations may not be independent.
  plan = struct('unfit', code.unfit, 'broadcast', {{}}, 'kept', {{}}, 'reduced', {{}});
  plan.sliced = struct('name', {}, 'is_written', {}, 'count', {});
  block.is_name = ismember(block.kind, {'read', 'set', 'changed'});
  block.is_fixed = ismember(block.label, setdiff(known, [code.writes, {counter}]));
  block.pieces = num2cell(block.text);
  [hidden, plan.streams] = jm__parfor_hidden(block, code, union(known, code.writes));
  if any(strcmp(counter, code.writes))
    plan.unfit = ['it assigns to its loop variable ' counter];
  elseif isempty(plan.unfit)
    plan.unfit = hidden;
  end
  if ~isempty(plan.unfit)
    return;
  end
  others = {};
  sliced = {};
  for name = setdiff(union(known, code.writes), {counter})(:)'
    [slice, block] = jm__parfor_sliced(block, name{1}, counter, numel(sliced) + 1);
    if ~isempty(slice)
      sliced{end + 1} = slice;
    elseif any(strcmp(name{1}, code.writes))
      others(end + 1) = name;
    else
      plan.broadcast(end + 1) = name;
    end
  end
  if ~isempty(sliced)
    plan.sliced = [sliced{:}];
  end
  [plan, block, temporaries] = reductions_find(plan, block, others, known);
  [plan, block, cleared] = temporaries_check(plan, block, code, temporaries, known);
  plan.text = ['for ' counter ' = jm__values, ' cleared block.pieces{:} 'end'];
end

function [plan, block, others] = reductions_find(plan, block, names, known)
  others = {};
  for name = names
    reduction = [];
    if any(strcmp(name{1}, known))
      [reduction, block] = jm__parfor_reduction(block, name{1}, numel(plan.reduced) + 1);
    end
    if isempty(reduction)
      others(end + 1) = name;
    else
      plan.reduced{end + 1} = reduction;
    end
  end
end

% Where only running can tell whether an iteration assigns one before it uses it, the text checks.
function [plan, block, cleared] = temporaries_check(plan, block, code, names, known)
  cleared = '';
  for name = names
    uses = block.is_name & strcmp(block.label, name{1});
    sets = find(uses & strcmp(block.kind, 'set'));
    unsure = find(uses & code.unsure);
    if isempty(sets)
      plan.unfit = sprintf(['it assigns to %s, which is neither indexed by the loop variable ' ...
                            'in one way, nor a reduction'], name{1});
    elseif numel(sets) == nnz(uses) && any(strcmp(name{1}, known))
      plan.kept(end + 1) = name;
    elseif ~isempty(unsure) && comes_first(block, unsure(1), sets)
      plan.unfit = sprintf('it uses %s before it assigns to it', name{1});
    elseif ~isempty(unsure)
      cleared = [cleared 'clear -v ' name{1} '; '];
      for at = unique(block.first(arrayfun(@(node) statement_of(block, node), unsure)))
        block.pieces{at} = sprintf(['if ~exist(''%s'', ''var''), jm__unset = ''%s''; ' ...
                                    'builtin(''error'', ''unset''); end; %s'], ...
                                   name{1}, name{1}, block.pieces{at});
      end
    end
  end
end

function yes = comes_first(block, node, sets)
  holders = block.parent(sets);
  done = merge(strcmp(block.kind(holders), 'assignment'), block.last(holders), block.last(sets));
  yes = all(done >= block.first(node)) && ~jm__block_within(block, node, strcmp(block.kind, 'loop'));
end

function node = statement_of(block, node)
  while ~strcmp(block.kind{node}, 'statement')
    node = block.parent(node);
  end
end
