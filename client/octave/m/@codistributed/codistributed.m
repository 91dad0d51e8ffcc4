function made = codistributed(value, varargin)
  % C = codistributed(X)
  % C = codistributed(X, codistributor)
  % C = codistributed(X, lab, codistributor)
  % C = codistributed.build(part, codistributor)
  % C = codistributed.rand(m, n)
  % C = zeros(m, n, codistributor)
  %
  % In an spmd block or a communicating job, an array of which each lab holds a part. X is the
  % whole, which every lab has, or else that one. All labs must run each operation on it. After the
  % block it is a distributed array.
  %
  % See also: getLocalPart, globalIndices, codistributor, gather, drange, distributed
  if nargin == 0
    made = jm__codist_spread([], jm__layout_1d([0, 0]));
  elseif nargin == 2 && strcmp(varargin{1}, 'jm__fields')
    made = class(value, 'codistributed');
  else
    made = dealt(value, varargin);
  end
end

function made = dealt(value, options)
  scheme = [options(cellfun('isobject', options)), {codistributor1d()}]{1};
  source = options(~cellfun('isobject', options));
  if numel(source) > 1 || ~isa(scheme, 'jm__codistributor')
    error('jobmanager:invalid', ...
          'codistributed takes an array, then perhaps a lab and a codistributor');
  elseif strcmp(class(value), 'codistributed')
    made = value;
    if ~isempty(options)
      made = redistribute(value, scheme);
    end
  elseif isempty(source)
    made = jm__codist_spread(value, jm__layout_of(scheme, size(value)));
  else
    made = redistribute(jm__codist_held(value, jm__lab_root(source{1}, 'codistributed')), scheme);
  end
end
