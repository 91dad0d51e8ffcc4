function [listed, exact] = jm__cluster_properties()
  own = @jm__own_property;
  listed = [{
    'Name', @(slot, ~) {report(slot).manager.name}, []
    'Type', @(slot, ~) {ifelse(jm__record(slot).personal, 'local', 'jobmanager')}, []
    {'HostName', 'Host'}, @(slot, ~) {report(slot).manager.host}, []
    'HostAddress', @(slot, ~) {{regexprep(report(slot).manager.address, ':\d+$', '')}}, []
    'State', @(slot, ~) {state(slot)}, []
    'UserName', @(slot, ~) {report(slot).user}, []
    'Jobs', @(slot, ~) {jm__objects('job', jm__jobs_listed(slot))}, []
    {'ClusterSize', 'NumWorkers', 'PreferredPoolNumWorkers'}, @size_get, @size_set
    {'NumberOfIdleWorkers', 'NumIdleWorkers'}, @(slot, ~) {sum(slot_counts(slot)(1, :))}, []
    {'NumberOfBusyWorkers', 'NumBusyWorkers'}, @(slot, ~) {sum(slot_counts(slot)(2, :))}, []
    'IdleWorkers', @(slot, ~) {workers(slot, 1)}, []
    'BusyWorkers', @(slot, ~) {workers(slot, 2)}, []
    {'Configuration', 'Profile'}, @(slot, ~) {jm__own_value(slot, 'Configuration', ...
        jm__record(slot).profile)}, @configuration_set
  }; own('UserData', [], 'any'); own('NumThreads', 1, 'workers')];
  others = {'SubmitFcn', 'ParallelSubmitFcn', 'IndependentSubmitFcn', 'CommunicatingSubmitFcn', ...
            'GetJobStateFcn', 'CancelJobFcn', 'CancelTaskFcn', 'DestroyJobFcn', ...
            'DestroyTaskFcn', ...
            'DeleteJobFcn', 'DeleteTaskFcn', 'ClusterMatlabRoot', 'MatlabCommandToRun', ...
            'DataLocation', 'JobStorageLocation', 'HasSharedFilesystem', 'ClusterOsType', ...
            'OperatingSystem', 'WorkerMachineOsType', 'ClusterName', 'MasterName', 'ServerName', ...
            'SchedulerHostname', 'SubmitArguments', 'ResourceTemplate', 'RcpCommand', ...
            'RshCommand', ...
            'ParallelSubmissionWrapperScript', 'CommunicatingJobWrapper', 'MpiexecFileName', ...
            'EnvironmentSetMethod', 'JobTemplate', 'JobDescriptionFile', 'UseSOAJobSubmission', ...
            'ClusterVersion', 'RequiresMathWorksHostedLicensing', 'RequiresOnlineLicensing', ...
            'LicenseNumber', 'AdditionalProperties', 'PluginScriptsLocation', ...
            'IntegrationScriptsLocation', 'PromptForPassword'};
  exact = cellfun(@foreign_property, others(:), 'UniformOutput', false);
  exact = vertcat(exact{:});
end

function row = foreign_property(name)
  row = jm__own_property(name, '', 'any');
  row{3} = @(slot, numbers, value) foreign_set(name, row{3}, slot, value);
end

function foreign_set(name, keep, slot, value)
  jm__notice('otherScheduler', '%s belongs to another scheduler, and has no effect here', name);
  keep(slot, 0, value);
end

function count = size_get(slot, ~)
  count = {jm__own_value(slot, 'NumWorkers', [])};
  if isempty(count{1})
    count = {sum(slot_counts(slot)(:))};
  end
end

% It is the size of this session's pools, and leaves the cluster as it is.
function size_set(slot, ~, count)
  jm__record(slot, 'own', setfield(jm__record(slot).own, 'NumWorkers', ...
                                   jm__checked('workers', 'NumWorkers', count)));
end

function configuration_set(slot, ~, name)
  if jm__cluster_configured(name) ~= slot
    jm__notice('otherScheduler', 'an object stays with its manager: use parcluster(''%s'')', name);
  end
  jm__record(slot, 'own', setfield(jm__record(slot).own, 'Configuration', name));
end

function found = report(slot)
  found = jm__cluster_report(slot);
end

function name = state(slot)
  try
    name = ifelse(report(slot).paused, 'paused', 'running');
  catch
    name = 'unavailable';
  end
end

% A worker in MDCE's sense is a slot. A column for each host: its idle slots, then its busy ones.
function [counts, hosts] = slot_counts(slot)
  hosts = report(slot).workers;
  counts = zeros(2, numel(hosts));
  for i = 1:numel(hosts)
    counts(:, i) = [strcmp(hosts{i}.state, 'ready') * max(hosts{i}.slots - hosts{i}.busy, ...
                                                          0); hosts{i}.busy];
  end
end

function found = workers(slot, row)
  [counts, hosts] = slot_counts(slot);
  slots = cellfun(@(host) jm__worker_slot(slot, host.name), hosts);
  found = jm__objects('worker', slots(lookup(cumsum([1, counts(row, :)]), 1:sum(counts(row, :)))));
end
