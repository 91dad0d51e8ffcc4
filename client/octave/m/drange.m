function own = drange(varargin)
  % for i = drange(first:last), ..., end
  %
  % Each lab runs the loop for its own run of the range, as it would get of a codistributed array.
  % The labs do not talk in the loop, and each can index only its own elements of such an array.
  %
  % See also: codistributed, globalIndices
  range = varargin{1};
  if nargin > 1
    range = colon(varargin{:});
  end
  layout = jm__layout_1d(size(range), 2);
  own = range(jm__layout_indices(layout, labindex()){:});
end
