function id = jm__job_open(slot, runs_at_once, more_options, dcr)
  % Sends the manager all of a job but its tasks.
  % With `dcr`, which is {commutative, backlog}, it submits the three jobs of jmdcr instead.
  job = jm__record(slot);
  [count, callee, words, width] = __jm__('draft_summary', job.draft);
  [data, data_words] = __jm__('encode', job.data);
  listed = jm__dependencies_resolve(job.values);
  client = jm__client_path();
  words = [words, data_words, job.words];
  code = job.code;
  if isempty(job.pool)
    jm__labs_release(false); % a pool's labs may hold the slots that this job needs
    code = jm__code_collect(words, listed, job.values.AutoAttachFiles);
  end
  setup = struct('format', jm__format(), 'values', job.values, 'options', {job.options}, ...
                 'type', job.type, 'created', job.created, 'count', count, 'width', width, ...
                 'destroyed_tasks', job.destroyed_tasks, 'data', data, 'callee', callee, ...
                 'code', code, 'directory', pwd(), 'attached_folders', {listed.worker_folders}, ...
                 'path_folders', {listed.paths}, 'client_folders', {client.folders}, ...
                 'packages', {[client.packages(:)', client.package_folders]}, ...
                 'pool', job.pool, 'current_folder', job.current_folder, ...
                 'own_pool', own_pool_size(job));
  software = [repmat({'software'}, size(client.package_homes)); client.package_homes];
  attach = [repmat({'attach'}, size(listed.attach)); listed.attach];
  options = [property_options(job), attach, software, job.options, ...
             lab_options(job, count), more_options];
  if setup.own_pool
    options = [{'cpus'; sprintf('%d', setup.own_pool)}, options];
  end
  described = {job.draft, job.connection, options, runner_command(job), __jm__('encode', setup)};
  files = {};
  if isempty(job.pool)
    files = [{code.origin}; {code.bytes}](:, ~cellfun('isempty', {code.root}));
  end
  if nargin > 3
    id = __jm__('draft_dcr', described{:}, dcr{:}, files);
  else
    [inputs, reads_number] = reuse_inputs(job, setup, words);
    id = __jm__('draft_open', described{:}, runs_at_once, job.id, ~isempty(job.pool), inputs, ...
                reads_number, files);
  end
  jm__job_identify(slot, id(end));
  jm__job_supply(slot, words);
  jm__record(slot, 'width', width, 'callee', callee);
end

% The task waits while its pool works, so it needs no slot beside theirs. They are on one machine.
function count = own_pool_size(job)
  count = 0;
  if strcmp(job.type, 'pool') && job.values.MaximumNumberOfWorkers > 1
    slots = cellfun(@(each) each.slots, jm__cluster_report(job.cluster).workers);
    wanted = job.values.MaximumNumberOfWorkers - 1;
    count = min(wanted, max([slots, 1]));
    if count < wanted && isfinite(wanted)
      jm__warn('smallerPool', 'a job''s pool is on one machine, so it has %d workers', count);
    end
  end
end

% What counts of the job's data for 'Reuse'. A pool's tasks depend on what its runners did before.
function [inputs, reads_number] = reuse_inputs(job, setup, words)
  [inputs, reads_number] = deal(uint8([]), true);
  if ~jm__job_reuses(job) || ~isempty(job.pool)
    return;
  end
  texts = cellfun(@(bytes) char(bytes(:)'), {setup.code.bytes}, 'UniformOutput', false);
  texts = [words(:)', texts];
  reads_number = any(~cellfun('isempty', strfind(texts, 'getCurrent'))) ...
                 || any(~cellfun('isempty', strfind(texts, 'JM_TASK')));
  setup.created = 0;
  if ~reads_number
    setup = rmfield(setup, {'count', 'width', 'destroyed_tasks', 'options'});
    setup.values = rmfield(setup.values, {'Name', 'Tag', 'Timeout', 'MaximumNumberOfWorkers'});
  end
  inputs = __jm__('encode', setup);
end

function options = property_options(job)
  values = job.values;
  options = {'name'; jm__job_label(job)};
  if values.RestartWorker
    options(:, end + 1) = {'restart-worker'; 'true'};
  end
  if values.Timeout < 1e8
    options(:, end + 1) = {'job-timeout'; sprintf('%.6f', values.Timeout)};
  end
  if values.MinimumNumberOfWorkers > values.MaximumNumberOfWorkers
    error('jobmanager:invalid', ...
          'MinimumNumberOfWorkers is %d, and MaximumNumberOfWorkers only %d', ...
          values.MinimumNumberOfWorkers, values.MaximumNumberOfWorkers);
  end
  most = ifelse(values.MaximumNumberOfWorkers < 4096, ...
                sprintf('%d', values.MaximumNumberOfWorkers), '');
  if strcmp(job.type, 'spmd')
    options(:, end + 1) = {'together'; sprintf('%d-%s', values.MinimumNumberOfWorkers, most)};
  elseif values.MaximumNumberOfWorkers < 1e8
    options(:, end + 1) = {'max-workers'; sprintf('%d', values.MaximumNumberOfWorkers)};
  end
end

% Every lab is a copy of the one task, so what was set on that is the job's.
function options = lab_options(job, count)
  options = cell(2, 0);
  if strcmp(job.type, 'spmd') && count > 0
    item = __jm__('draft_items', job.draft, 1, false);
    options = {'retries', 'timeout'; sprintf('%d', item.retries), sprintf('%.6f', item.timeout)};
    options = options(:, ~isnan([item.retries, item.timeout]));
  end
end

% A lab's worker uses its own copy of this package if it has one, and else the client's.
function command = runner_command(job)
  home = ['''' strrep(jm__home(), '''', '''''') ''''];
  start = ['addpath(' home ');'];
  if ~jm__record(job.cluster).personal
    start = ['if ~exist(''__jm__''), if ~isempty(pkg(''list'', ''jobmanager'')), ' ...
             'pkg load jobmanager; elseif isfolder(' home '), ' start ' else, ' ...
             'fputs(stderr, "Octave here lacks the package jobmanager\n"); exit(126); end, end,'];
  end
  start = [start ' jm__serve()'];
  if ~isempty(job.pool)
    % A runner serves only jobs with its own command.
    start = [start ' % pool ' job.pool.runners];
  end
  command = {'octave-cli', '--norc', '--no-history', '--quiet', '--eval', start};
end
