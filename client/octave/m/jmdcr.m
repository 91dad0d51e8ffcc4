function answer = jmdcr(decompose, compute, reduce, varargin)
  % answer = jmdcr(decompose, compute, reduce)
  % answer = jmdcr(decompose, compute, reduce, 'Option', value, ...)
  %
  % Runs all three on the cluster, at the same time. decompose(emit) calls emit(piece) for each
  % piece, compute(piece) gives its result, and reduce(so_far, result) folds the results in the
  % order of the pieces.
  %
  %   total = jmdcr(@(emit) arrayfun(emit, 1:100), @(x) x ^ 2, @plus);
  %
  % Each piece counts once through any crash, provided that decompose gives the same pieces whenever
  % it is run. After a failure the three jobs are kept, and the error names them.
  %
  % Options: Initial (the value that the fold starts from), Commutative (results may be folded in
  % any order), Backlog (how many pieces may wait for a slot), Cluster, and any property of a job.
  %
  % See also: jmmap
  if nargin < 3
    print_usage();
  end
  options = jm__pairs(varargin);
  start = options(2, find(strcmpi(options(1, :), 'Initial'), 1, 'last'));
  [~, options] = jm__pairs_take(options, {'Initial'}, []);
  [commutative, options] = jm__pairs_take(options, {'Commutative'}, false);
  [backlog, options] = jm__pairs_take(options, {'Backlog'}, 0);
  dcr = {double(logical(commutative)), jm__checked('count', 'Backlog', backlog)};
  stages = {jm__checked('function', 'decompose', decompose), ...
            jm__checked('function', 'reduce', reduce), start};
  compute = jm__checked('function', 'compute', compute);
  [cluster, options] = jm__cluster_chosen(options);
  slot = jm__job_new(cluster, 'independent', [{'Name', 'jmdcr'}, options(:)'], false);
  job = jm__record(slot);
  [ids, failed] = deal([], -1);
  unwind_protect
    __jm__('draft_add', job.draft, compute, 1, {}, false);
    __jm__('draft_add', job.draft, 'jm__dcr_stage', 1, {stages}, true);
    ids = jm__job_open(slot, false, cell(2, 0), dcr);
    jm__job_close(slot);
    while failed < 0
      failed = __jm__('dcr_wait', job.connection, ids);
    end
    if failed
      failure_raise(job.connection, ids, failed);
    end
    answer = jm__job_outputs(slot){1};
  unwind_protect_cleanup
    if failed <= 0
      jm__job_destroy(slot);
      arrayfun(@(id) __jm__('control', job.connection, id, 'destroy'), ids(1:end - 1));
    end
  end_unwind_protect
end

function failure_raise(connection, ids, failed)
  causes = jm__report('job', connection, failed).causes;
  text = 'it was cancelled';
  if ~isempty(causes)
    cause = causes([find(~strcmp({causes.reason}, 'cancelled')), 1](1));
    text = sprintf('task %d %s: %s', cause.example_task, cause.text, cause.example);
  end
  error('jobmanager:taskFailed', 'jmdcr: %s gave no result: %s\nIts jobs are %d, %d and %d.', ...
        {'decompose', 'compute', 'reduce'}{ids == failed}, text, ids);
end
