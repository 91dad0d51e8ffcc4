function value = jm__checked(rule, name, value)
  % Gives a property's value in its usual form, or says what it should have been.
  number = (isnumeric(value) || islogical(value)) && isscalar(value) && isreal(value);
  switch rule
    case 'any'
      return;
    case 'text'
      [good, wanted] = deal(ischar(value) && rows(value) <= 1, 'a string');
    case 'texts'
      if ischar(value) && ~isempty(value)
        value = cellstr(value);
      elseif isempty(value)
        value = {};
      end
      [good, wanted] = deal(iscellstr(value), 'a cell array of strings');
    case 'switch'
      [good, wanted] = deal(number && (value == 0 || value == 1), 'true or false');
    case 'count'
      good = number && value >= 0 && value == fix(value) && value < 2^31;
      wanted = 'a whole number, 0 or more';
    case 'workers'
      good = number && value >= 1 && value == fix(value);
      wanted = 'a whole number, 1 or more, or Inf';
    case 'seconds'
      [good, wanted] = deal(number && value > 0, 'a number of seconds, more than 0');
    case 'wait'
      [good, wanted] = deal(number && value >= 0, 'a number of seconds');
    case 'cell'
      [good, wanted] = deal(iscell(value), 'a cell array, such as {1, 2}');
    case 'function'
      good = is_function_handle(value) || (ischar(value) && isrow(value));
      wanted = 'a function handle or a function''s name';
    case 'callback'
      good = isempty(value) || ischar(value) || is_function_handle(value) ...
             || (iscell(value) && (ischar(value{1}) || is_function_handle(value{1})));
      wanted = 'a function handle, a cell that starts with one, or code as a string';
  end
  if ~good
    error('jobmanager:invalid', '%s must be %s', name, wanted);
  elseif strcmp(rule, 'switch')
    value = logical(value);
  elseif number
    value = double(value);
  end
end
