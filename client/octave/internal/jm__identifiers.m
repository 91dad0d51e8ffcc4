function names = jm__identifiers(text)
  % Every word of some code that could name a function. Those in strings count, for feval.
  names = unique(regexp(jm__code_text(text), '(?<![\w.])[A-Za-z_]\w*', 'match'));
end
