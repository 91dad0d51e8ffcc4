function varargout = gather(varargin)
  % X = gather(D)
  % [X, Y, ...] = gather(D, E, ...)
  % X = gather(C, lab)
  %
  % The whole of a distributed array, as a plain one. In an spmd block every lab gets the whole of a
  % codistributed array, or else only that lab does and the others get []. A Composite gives a cell
  % of its values, and any other value gives itself.
  %
  % See also: distributed, codistributed, getLocalPart
  if nargin == 2 && nargout < 2 && (isa(varargin{1}, 'codistributed') || numlabs() > 1)
    varargout = {jm__codist_gather(varargin{1}, jm__lab_root(varargin{2}, 'gather'))};
  elseif nargin ~= max(nargout, 1)
    print_usage();
  else
    varargout = cellfun(@gathered, varargin, 'UniformOutput', false);
  end
end

function value = gathered(value)
  switch class(value)
    case 'codistributed'
      value = jm__codist_gather(value, 0);
    case 'distributed'
      value = distributed_gathered(struct(value));
    case 'Composite'
      % The scalar of a reduction stands for a distributed array of one element.
      if isempty(struct(value).scalar)
        value = value(:);
      else
        value = struct(value).scalar;
      end
  end
end

function whole = distributed_gathered(array)
  if prod(array.size) == 0
    whole = reshape(array.sample, array.size);
    return;
  end
  parts = jm__remote_read(array.remote, 'this distributed array', 1:numel(array.remote.keys));
  parts = cellfun(@struct, parts);
  whole = jm__layout_joined(parts(1).layout, {parts.local});
end
