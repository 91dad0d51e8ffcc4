function [listed, exact] = jm__worker_properties()
  listed = {
    'Name',               @(slot, ~) {jm__record(slot).name}, []
    {'HostName', 'Host'}, @(slot, ~) {about(slot).host}, []
    'State',              @(slot, ~) {about(slot).state}, []
    'CurrentJob',         @(slot, ~) {if_here(slot, getCurrentJob())}, []
    'CurrentTask',        @(slot, ~) {if_here(slot, getCurrentTask())}, []
    'ProcessId',          @(slot, ~) {if_here(slot, getpid())}, []
  };
  exact = cell(0, 3);
end

function value = if_here(slot, value)
  if jm__record(slot).cluster
    value = [];
  end
end

function found = about(slot)
  worker = jm__record(slot);
  found = struct('host', gethostname(), 'state', 'running');
  if worker.cluster
    found = struct('host', '', 'state', 'unavailable');
    for each = jm__cluster_report(worker.cluster).workers
      if strcmp(each{1}.name, worker.name)
        found.host = each{1}.host;
        found.state = regexprep(each{1}.state, ...
                                {'^(ready|drain.*)$', '^(lost|stopped|unreachable)$'}, ...
                                {'running', 'unavailable'});
      end
    end
  end
end
