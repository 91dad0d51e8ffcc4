function folder = jm__home()
  % Where this package is.
  folder = fileparts(mfilename('fullpath'));
end
