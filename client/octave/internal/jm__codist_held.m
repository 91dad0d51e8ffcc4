function result = jm__codist_held(whole, root, told)
  % The codistributed array of which the root has all. The others learn {sample, size, is_real} from
  % it, unless they were `told`.
  if nargin < 3
    told = labBroadcast(root, {whole([]), size(whole), ~iscomplex(whole)});
  end
  [sample, sizes, is_real] = told{:};
  layout = jm__layout_1d(sizes);
  layout.partition = sum(layout.partition) * ((1:numlabs()) == root);
  if labindex() ~= root
    whole = resize(sample, cellfun('numel', jm__layout_indices(layout, labindex())));
  end
  result = jm__codist_made(whole, layout, is_real);
end
