function varargout = jm__distributed_call(name, varargin)
  % Has the labs call a function, with a codistributed array for each distributed one.
  places = find(cellfun('isclass', varargin, 'distributed'));
  remotes = cellfun(@(value) struct(value).remote, varargin(places), 'UniformOutput', false);
  varargin(places) = {[]};
  % What distributed() gives is on no lab.
  is_held = ~cellfun('isempty', remotes);
  [places, remotes] = deal(places(is_held), remotes(is_held));
  labs = labs_of(remotes);
  if labs(1) > 0
    [bytes, words] = __jm__('encode', varargin);
    varargin = struct('stored', {jm__pool_put(jm__labs_ready(words), bytes)});
    labs_of(remotes);
  end
  results = arrayfun(@(~) jm__remote_new(labs), 1:max(nargout, 1));
  key_of = @(remote) remote.keys{1};
  inputs = {name, varargin, places, cellfun(key_of, remotes, 'UniformOutput', false), ...
            arrayfun(key_of, results, 'UniformOutput', false)};
  outputs = vertcat(jm__labs_order(labs, 'jm__distributed_run', {inputs}, 1){:});
  varargout = cell(1, numel(results));
  for i = 1:numel(results)
    if isstruct(outputs{1, i})
      varargout{i} = jm__remote_wrapped(results(i), outputs(:, i)');
    else
      varargout(i) = outputs{1, i};
    end
  end
end

function labs = labs_of(remotes)
  if isempty(remotes)
    labs = jm__labs_chosen({}, 'distributed');
    return;
  end
  labs = jm__remote_labs(remotes{1}, 'this distributed array');
  for other = remotes(2:end)
    if ~isequal(labs, jm__remote_labs(other{1}, 'this distributed array'))
      error('jobmanager:invalid', 'these distributed arrays are on different numbers of labs');
    end
  end
end
