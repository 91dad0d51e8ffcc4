function values = jm__task_own(slot, numbers, name, value)
  % Gets or sets a task property that stays in this session.
  % task_own(slot, count) forgets those of all but the first tasks.
  persistent jobs = {};
  slot = mod(slot, 2^24); % without its session's part
  if slot > numel(jobs)
    mlock();
    jobs{slot} = [];
  end
  if nargin == 2 && isstruct(jobs{slot})
    jobs{slot} = structfun(@(each) each(1:min(end, numbers)), jobs{slot}, 'UniformOutput', false);
  elseif nargin == 4
    if ~isfield(jobs{slot}, name)
      jobs{slot}.(name) = {};
    end
    jobs{slot}.(name)(numbers) = {value};
  elseif nargin == 3
    values = cell(size(numbers));
    if isfield(jobs{slot}, name)
      known = numbers <= numel(jobs{slot}.(name));
      values(known) = jobs{slot}.(name)(numbers(known));
    end
  end
end
