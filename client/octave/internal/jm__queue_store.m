function varargout = jm__queue_store(action, id, value)
  % The queues that were made in this Octave, each with its values and listeners.
  %   ('new', id)  ('add', id, value)  [value, found] = ('take', id)  count = ('count', id)
  %   ('listen', id, {name, callback})  ('unlisten', id, name)  yes = ('has', id)
  %   [value, callbacks] = ('due') gives the oldest value of a queue that has listeners
  persistent ids = {};
  persistent values = {};    % of each queue...
  persistent firsts = [];    % ...of which those before this one have been taken
  persistent listeners = {};
  mlock();
  if nargin == 1
    at = find(cellfun('numel', values) >= firsts & ~cellfun('isempty', listeners), 1);
  else
    at = find(strcmp(id, ids), 1);
  end
  varargout = {[], []};
  if strcmp(action, 'new')
    [ids{end + 1}, values{end + 1}, firsts(end + 1), listeners{end + 1}] = deal(id, {}, 1, {});
  elseif strcmp(action, 'has')
    varargout = {~isempty(at)};
  elseif isempty(at)
    return;
  end
  switch action
    case 'add'
      values{at}{end + 1} = value;
    case {'take', 'due'}
      if firsts(at) <= numel(values{at})
        varargout = {values{at}{firsts(at)}, listeners{at}(2:2:end)};
        varargout{2} = ifelse(nargin == 1, varargout{2}, true);
        values{at}{firsts(at)++} = [];
      end
      if firsts(at) > numel(values{at})
        [values{at}, firsts(at)] = deal({}, 1);
      end
    case 'count'
      varargout = {numel(values{at}) - firsts(at) + 1};
    case 'listen'
      listeners{at} = [listeners{at}, value];
    case 'unlisten'
      named = find(strcmp(value, listeners{at}));
      listeners{at}([named, named + 1]) = [];
  end
end
