function plan = jm__parfor_plan(block, variables)
  % All that jm__parfor needs but the range, or [] for a loop that is to run serially.
  plan = [];
  [counter, most] = block.header{:};
  key = sprintf('%s %d %s %s', block.file, block.line, counter, block.text);
  if isobject(most) || isstruct(most)  % a cluster or options: the open pool serves
    most = [];
  end
  if isequal(most, 0) || any(strcmp(key, jm__session('noticed')))
    return;
  elseif ~isempty(most) && ~(isreal(most) && isscalar(most) && most >= 1 && most == fix(most))
    error('jobmanager:invalid', 'parfor: the most workers must be a whole number, 0 or more');
  end
  code = jm__block_code(block);
  known = fieldnames(variables)';
  plan = jm__cached('parfor', [key, sprintf(' %s', known{:})], ...
                    @() jm__parfor_classify(block, code, counter, known));
  plan.key = key;
  plan.line = block.line;
  plan.place = code.place;
  plan.writes = code.writes;
  plan.words = code.words;
  plan.variables = variables;
  plan.most = min([double(most), Inf]);
  if isempty(plan.unfit)
    plan.unfit = unfit_now(plan);
  end
  if ~isempty(plan.unfit)
    jm__parfor_notice(plan, 'runs serially', plan.unfit);
    plan = [];
  end
end

% What depends on the variables' values.
function why = unfit_now(plan)
  why = '';
  for name = who('global')(:)'
    if any(strcmp(name{1}, plan.writes))
      why = ['it assigns to the global variable ' name{1}];
    end
  end
  for name = plan.streams
    value = plan.variables.(name{1});
    if isnumeric(value) && isscalar(value) && any(value == fopen('all'))
      why = sprintf('it uses the file %s, which is open only here', name{1});
    end
  end
  for name = {plan.sliced([plan.sliced.is_written]).name}
    if isfield(plan.variables, name{1}) && ~jm__slice_possible(plan.variables.(name{1}))
      why = sprintf('it assigns into %s, which is a %s', name{1}, class(plan.variables.(name{1})));
    end
  end
end
