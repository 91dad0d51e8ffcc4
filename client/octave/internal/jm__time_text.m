function text = jm__time_text(seconds)
  % As MDCE gives times; '' for one that has not come.
  text = '';
  if seconds > 0
    text = strftime('%a %b %d %H:%M:%S %Z %Y', localtime(seconds));
  end
end
