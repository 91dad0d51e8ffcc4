function varargout = jm__codist_fibres(name, array, dim, options)
  % An operation along a dimension that is not the one cut, so that no lab needs another.
  [local, layout] = deal(array.local, array.layout);
  % Many functions refuse an empty array, so a lab that has nothing works on zeros for their type.
  is_empty = isempty(local);
  if is_empty
    local = resize(local, max(size(local), 1));
  end
  [varargout{1:nargout}] = feval(name, local, options{:});
  for i = 1:nargout
    sizes = layout.size;
    sizes(dim) = size(varargout{i}, dim);
    result = jm__layout_1d(sizes, layout.dim, layout.partition);
    if is_empty
      varargout{i} = resize(varargout{i}, cellfun('numel', jm__layout_indices(result, labindex())));
    end
    varargout{i} = jm__codist_result(varargout{i}, result, ...
                                     array.is_real && ~any(strcmp(name, {'fft', 'ifft'})));
  end
end
