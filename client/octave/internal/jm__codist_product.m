function result = jm__codist_product(name, left, right, varargin)
  % The matrix operators. With a scalar they work on each element, and * is shared by the labs.
  is_factor = @(value) isscalar(value) && ~issparse(value);
  by_element = struct('mtimes', is_factor(left) || is_factor(right), 'mrdivide', ...
                      is_factor(right), ...
                      'mldivide', is_factor(left));
  is_float = @(value) (isfloat(value) || islogical(value)) && ismatrix(value) && numel(value) > 1;
  if nargin > 3
    result = feval(name, feval(name, left, right), varargin{:});
  elseif by_element.(name)
    result = feval(name(2:end), left, right);
  elseif ~strcmp(name, 'mtimes') || ~is_float(left) || ~is_float(right)
    result = jm__codist_whole(name, left, right);
  elseif columns(left) ~= rows(right)
    error('Octave:nonconformant-args', ['operator *: nonconformant arguments (op1 is %dx%d, ' ...
                                        'op2 is %dx%d)'], size(left), size(right));
  else
    jm__codist_together('*');
    result = product(left, right);
  end
end

% Of three ways, the one that brings a lab the fewest elements, and gives all labs work.
function result = product(left, right)
  is_real = jm__codist_is_real(left, false) && jm__codist_is_real(right, false);
  all_of = @(value) numel(value) * isobject(value);
  recut = @(value, dim) all_of(value) / numlabs() * (isobject(value) && cut(value) ~= dim);
  costs = [all_of(left) + recut(right, 2), all_of(right) + recut(left, 1), ...
           rows(left) * columns(right) * numlabs() + recut(left, 2) + recut(right, 1)];
  costs([columns(right), rows(left)] < numlabs()) = Inf;
  [~, way] = min(costs);
  if way == 1
    result = by_columns(left, right, is_real);
  elseif way == 2
    result = by_columns(right.', left.', is_real).';
  else
    result = by_inner(left, right);
  end
end

function dim = cut(value)
  dim = struct(value).layout.dim;
end

% Each lab makes the columns for those of `right` that it has. It sees `left` one part at a time.
function result = by_columns(left, right, is_real)
  right = jm__codist_along(right, 2);
  layout = jm__layout_1d([rows(left), right.layout.size(2)], 2, right.layout.partition);
  if ~isobject(left)
    result = jm__codist_result(multiplied(left, right.local), layout, is_real);
    return;
  end
  left = jm__codist_fields(left);
  local = resize(multiplied(left.local([]), right.local([])), layout.size(1), columns(right.local));
  for lab = 1:numlabs()
    at = jm__layout_indices(left.layout, lab);
    part = labBroadcast(lab, left.local);
    if ~isempty(part)
      local(at{1}, :) += multiplied(part, right.local(at{2}, :));
    end
  end
  result = jm__codist_result(local, layout, is_real);
end

% Each lab multiplies some columns of `left` by those rows of `right`, and the labs add up.
function result = by_inner(left, right)
  left = jm__codist_along(left, 2);
  right = jm__codist_part(right, jm__layout_1d(size(right), 1, left.layout.partition));
  result = jm__codist_spread(gplus(multiplied(left.local, right)));
end

% A part may be a scalar, for which sparse matrices have other rules.
function result = multiplied(left, right)
  if (issparse(left) || issparse(right)) && (isscalar(left) || isscalar(right))
    [left, right] = deal(resize(left, rows(left), 2), resize(right, 2, columns(right)));
  end
  result = left * right;
end
