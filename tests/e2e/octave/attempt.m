function number = attempt()
  number = getCurrentTask().AttemptedNumberOfRetries + 1;
end
