function text = disp(c)
  if isempty(jm__remote_labs(c.remote))
    lines = "  a Composite whose values are gone\n";
  else
    lines = sprintf('  a Composite with values on %d of %d labs\n', nnz(exist(c)), numel(c));
  end
  if nargout
    text = lines;
  else
    fputs(stdout, lines);
  end
end
