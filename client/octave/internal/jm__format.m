function number = jm__format()
  % Raised whenever a runner could not read the job data or items of the version before.
  number = 1;
end
