function yes = jm__is_function_file(text)
  % Of what jm__code_text gives: whether it defines a function, and is not a script.
  yes = ~isempty(regexp(text, '^\s*function\W', 'once'));
end
