function text = jm__array_disp(~, value)
  % A small distributed array shows its values, and a codistributed one this lab's part.
  [sample, sizes] = jm__array_sample(value);
  lines = sprintf('  a %s %s array of %s', sprintf('x%d', sizes)(2:end), class(value), ...
                  class(sample));
  if strcmp(class(value), 'codistributed')
    lines = [lines, ", of which this lab has\n", disp(struct(value).local)];
  elseif ~isempty(value) && isempty(jm__remote_labs(struct(value).remote))
    lines = [lines, ", whose values are gone\n"];
  elseif prod(sizes) <= 10000
    lines = disp(gather(value));
  else
    lines = [lines, "\n"];
  end
  if nargout
    text = lines;
  else
    fputs(stdout, lines);
  end
end
