function partition = jm__partition(count, labs)
  % How many of these elements each of so many labs gets by default. The first take the remainder.
  partition = floor(count / labs) + ((1:labs) <= mod(count, labs));
end
