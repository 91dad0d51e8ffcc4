function text = jm__code_text(text)
  % Code as regexp can read it, whatever its encoding, without the lines that are only comments.
  text = char(text(:)');
  text(~isascii(text) | text == "\0") = ' ';
  text = regexprep(text, '^[ \t]*[%#][^\n]*', '', 'lineanchors');
end
