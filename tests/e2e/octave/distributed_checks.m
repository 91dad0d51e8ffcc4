function checks = distributed_checks()
  % The worker has three slots.
  checks = localfunctions();
end

function check_random_operations_give_what_plain_arrays_give(~)
  seed = str2double(getenv('JM_DISTRIBUTED_SEED'));
  cases = str2double(getenv('JM_DISTRIBUTED_CASES'));
  spmd
    warning('off', 'all');
    distributed_compare(ifelse(isnan(seed), 1, seed), ifelse(isnan(cases), 150, cases));
  end
end

function check_arrays_at_the_client(~)
  X = magic(6);
  D = distributed(X);
  noticed = jm__session('noticed');
  jm__session('noticed', {});
  E = (D' * D + 1) ./ distributed.ones(6) - sum(D > 10);
  E(2, :) = 0;
  E(E > 2000) = -1;
  Y = X' * X + 1 - sum(X > 10);
  Y(2, :) = 0;
  Y(Y > 2000) = -1;
  assert({class(E), gather(E), size(E), E(end, 1), gather(E(2:3, :)), X(D > 30), max(E(:))}, ...
         {'distributed', Y, [6, 6], Y(end, 1), Y(2:3, :), X(X > 30), max(Y(:))});
  assert(gather(cos(zeros(2, 5, 'single', 'distributed'))), ones(2, 5, 'single'));
  assert({underlyingType(D > 0), isreal(sqrt(D - 2)), isa(D, 'distributed')}, ...
         {'logical', false, true});
  assert({is_true(D > 0), is_true(D > 1), is_true(D), is_true(D - 1)}, {true, false, true, false});
  assert(numel(unique(gather(distributed.rand(4, 9)))), 36);
  assert(jm__session('noticed'), {});
  jm__session('noticed', noticed);
  fails(@() D + ones(2), 'nonconformant');
  fails(@() D(7, 1), 'out of bound');

  said = evalc('F = inv(D + distributed.eye(6)); F = inv(F);');
  assert({numel(strfind(said, '''inv'' gathers')), class(F)}, {1, 'distributed'});
  assert(gather(F), X + eye(6), 1e-9);

  spmd
    part = getLocalPart(D);
    [first, last] = globalIndices(D, 2);
    built = codistributed.build(2 * part, getCodistributor(D));
    looped = zeros(2, 7, codistributor());
    for i = drange(1:7)
      looped(:, i) = looped(1, i) + [i; labindex];
    end
    total = sum(D(:));
    whole = gather(D, 2);
  end
  assert({part{2}, [first{:}], [last{:}], gather(built), gather(total), total{1}, whole(:)}, ...
         {X(:, 3:4), [1, 3, 5], [2, 4, 6], 2 * X, 666, 666, {[]; X; []}});
  assert({gather(looped), gather(distributed(part, 1))}, ...
         {[1:7; 1, 1, 1, 2, 2, 3, 3], [X(:, 1:2); X(:, 3:4); X(:, 5:6)]});
  code_fails('spmd, x = D(labindex, 1); end', 'must index a codistributed array alike');
  code_fails('spmd, for i = drange(1:6), x = D(i, 1); end, end', 'only its own elements');

  assert(fetchOutputs(parfeval(@() gather(sum(distributed(1:4))), 1)), 10);
  assert(gather(D + 1), X + 1);
end

function yes = is_true(value)
  yes = false;
  if value
    yes = true;
  end
end
