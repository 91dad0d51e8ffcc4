function jm__values = jm__globals(jm__values)
  % Given names, a struct of those global variables. Given such a struct, sets them.
  if isstruct(jm__values)
    for jm__name = fieldnames(jm__values)'
      eval(['global ' jm__name{1} '; ' jm__name{1} ' = jm__values.(jm__name{1});']);
    end
    return;
  end
  jm__names = jm__values;
  jm__values = struct();
  for jm__name = jm__names(:)'
    eval(['global ' jm__name{1} '; jm__values.(jm__name{1}) = ' jm__name{1} ';']);
  end
end
