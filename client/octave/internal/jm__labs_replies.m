function [replies, failure] = jm__labs_replies(job, labs, tasks, number)
  % Waits until these labs have answered an order, and shows what they print. At the first error,
  % or when none can go on, it stops the rest.
  count = numel(labs);
  replies = cell(1, count);
  printed = cell(1, count);  % held back for a moment, so that a short block's comes in order
  traffic = NaN(count, count + 2);
  [failure, speaker] = deal([], struct('lab', 0, 'at_start', true));
  while any(cellfun('isempty', replies))
    [kind, task, order, value] = jm__labs_next(0.05);
    at = find(tasks == task);
    if strcmp(kind, 'ended')
      show(labs, printed, speaker, true);
      jm__labs_lost(job);
    elseif strcmp(kind, 'reply') && order == 0
      error('jobmanager:labLeft', 'a lab has left, since it had no work for too long');
    elseif order ~= number && ~strcmp(kind, 'none')
      continue;
    elseif strcmp(kind, 'reply')
      replies{at} = value;
      printed{at} = value.printed;
      traffic(at, :) = value.traffic;
    elseif strcmp(kind, 'waiting')
      traffic(at, :) = value;
    else
      printed(at) = {value};
      speaker = show(labs, printed, speaker, false);
      printed(:) = {''};
      continue;
    end
    if isempty(failure)
      failure = failure_found(labs, replies, at, traffic);
      if ~isempty(failure)
        __jm__('labs_stop', tasks(cellfun('isempty', replies)), number);
      end
    end
  end
  show(labs, printed, speaker, true);
  replies = [replies{:}];
end

% A row of `traffic` is the lab that one waits for (0 once it has finished, -1 for any), how many
% messages have reached it, and how many it has sent to each lab.
function failure = failure_found(labs, replies, at, traffic)
  failure = [];
  if ~isempty(replies{at}) && ~isempty(replies{at}.failure)
    failure = setfield(replies{at}.failure, 'lab', labs(at));
    return;
  end
  waiting = find(traffic(:, 1))';
  if ~isempty(waiting) && all(sum(traffic(:, 2 + waiting), 1) == traffic(waiting, 2)')
    waits = arrayfun(@(lab) wait_text(lab, traffic(:, 1)), waiting(1:min(end, 4)), ...
                     'UniformOutput', false);
    failure = struct('message', ['the labs cannot go on: ' strjoin(waits, '; ')], ...
                     'identifier', 'jobmanager:deadlock', 'lab', waiting(1));
  end
end

function text = wait_text(lab, awaited)
  if awaited(lab) < 0
    text = sprintf('lab %d waits for a message from any lab', lab);
  else
    text = sprintf('lab %d waits for a message from lab %d%s', lab, awaited(lab), ...
                   ifelse(awaited(awaited(lab)) == 0, ', which has finished', ''));
  end
end

% Indented, under a heading whenever another lab speaks.
function speaker = show(labs, printed, speaker, is_last)
  for at = find(~cellfun('isempty', printed))
    if speaker.lab ~= labs(at)
      printf('%sLab %d:\n', ifelse(speaker.at_start, '', "\n"), labs(at));
      speaker = struct('lab', labs(at), 'at_start', true);
    end
    text = printed{at};
    fputs(stdout, [ifelse(speaker.at_start, '  ', ''), strrep(text(1:end - 1), "\n", "\n  "), ...
                   text(end)]);
    speaker.at_start = text(end) == "\n";
    fflush(stdout);
  end
  if is_last && ~speaker.at_start
    fputs(stdout, "\n");
  end
end
