function [listed, exact] = jm__pool_properties()
  own = @jm__own_property;
  listed = [{
    'Cluster',     @(slot, ~) {jm__objects('cluster', jm__record(slot).cluster)}, []
    'NumWorkers',  @(slot, ~) {jm__record(slot).size}, []
    'Connected',   @(slot, ~) {jm__session('pool') == slot}, []
    'Busy',        @(slot, ~) {is_busy(slot)}, []
    'NumThreads',  @(~, ~) {1}, []
    'FevalQueue',  @(slot, ~) {queue(slot)}, []
    'SpmdEnabled', @(slot, ~) {jm__record(slot).spmd_enabled}, ...
        @(slot, ~, value) jm__record(slot, 'spmd_enabled', ...
                                     jm__checked('switch', 'SpmdEnabled', value))
  }
    sent({'AttachedFiles', 'FileDependencies'}, {}, 'texts')
    sent({'AdditionalPaths', 'PathDependencies'}, {}, 'texts')
    sent('AutoAttachFiles', true, 'switch')
    sent('EnvironmentVariables', {}, 'texts')
    own('AutoAddClientPath', true, 'switch')
    own('IdleTimeout', Inf, 'seconds')
  ];
  exact = cell(0, 3);
end

function found = queue(slot)
  futures = jm__objects('future', []);
  for job = jm__record(slot).jobs
    if strcmp(jm__record(job).type, 'independent') && ~jm__record(job).destroyed
      futures = [futures; jm__objects('future', job, jm__task_numbers(job))];
    end
  end
  states = get(futures, {'State'});
  found = struct('Parent', jm__objects('pool', slot));
  found.QueuedFutures = futures(strcmp(states, 'queued'));
  found.RunningFutures = futures(strcmp(states, 'running'));
end

function yes = is_busy(slot)
  found = queue(slot);
  yes = ~isempty(found.QueuedFutures) || ~isempty(found.RunningFutures);
end

% One that goes with the pool's jobs, so that a change needs a new job.
function row = sent(name, default, rule)
  row = jm__own_property(name, default, rule);
  row{3} = @(slot, ~, value) sent_set(row{3}, slot, value);
end

function sent_set(keep, slot, value)
  keep(slot, 0, value);
  jm__record(slot, 'version', jm__record(slot).version + 1);
end
