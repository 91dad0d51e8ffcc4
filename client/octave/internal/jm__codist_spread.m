function result = jm__codist_spread(whole, layout)
  % The codistributed array of what every lab has whole. With no layout, a scalar stays plain.
  if nargin < 2 && isscalar(whole)
    jm__labs('made_scalar', true);
    result = whole;
    return;
  elseif nargin < 2
    layout = jm__layout_1d(size(whole));
  end
  result = jm__codist_made(whole(jm__layout_indices(layout, labindex()){:}), layout, ...
                           ~iscomplex(whole));
end
