function [listed, exact] = jm__pool_properties()
  own = @jm__own_property;
  listed = [{
    'Cluster',    @(slot, ~) {cluster(slot)}, []
    'NumWorkers', @(slot, ~) {min(get(cluster(slot), 'NumWorkers'), jm__record(slot).size)}, []
    'Connected',  @(slot, ~) {jm__session('pool') == slot}, []
  }
    own('AttachedFiles', {}, 'texts')
    own('AdditionalPaths', {}, 'texts')
    own('IdleTimeout', Inf, 'seconds')
  ];
  exact = cell(0, 3);
end

function found = cluster(slot)
  found = jm__objects('cluster', jm__record(slot).cluster);
end
