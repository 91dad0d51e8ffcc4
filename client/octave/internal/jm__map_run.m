function [slot, outputs, failed] = jm__map_run(callee, count, inputs, are_lists, options)
  % Runs one job from start to end, for jmmap and dfeval. An error or Ctrl-C destroys the job;
  % otherwise the caller does.
  [cluster, options] = jm__cluster_chosen(options);
  [shows, options] = jm__pairs_take(options, {'Progress'}, []);
  callee = jm__checked('function', 'The function', callee);
  count = jm__checked('count', 'The number of outputs', count);
  slot = jm__job_new(cluster, 'independent', [{'Name', label(callee)}, options(:)'], false);
  done = false;
  unwind_protect
    __jm__('draft_add', jm__record(slot).draft, callee, count, inputs, are_lists);
    jm__job_submit(slot, false);
    watch(slot, shows);
    [outputs, failed] = jm__job_outputs(slot);
    done = true;
  unwind_protect_cleanup
    if ~done
      jm__job_destroy(slot, true);
    end
  end_unwind_protect
end

function name = label(callee)
  name = callee;
  if is_function_handle(callee)
    name = regexprep(func2str(callee), '^@.*', 'octave');
  end
end

% A terminal has one line that is redrawn. A log gets a line every ten seconds.
function watch(slot, shows)
  redraws = __jm__('stderr_is_terminal') || isguirunning();
  period = ifelse(redraws, 0.2, 10);
  began = time();
  shown = isequal(shows, true);
  unwind_protect
    do
      ended = jm__job_wait(slot, 'finished', time() + period);
      shown = shown || (~ended && isempty(shows));
      if shown
        fprintf(stderr, ifelse(redraws, "\r%-60s", "%s\n"), progress_line(slot, time() - began));
      end
    until ended
  unwind_protect_cleanup
    if shown && redraws
      fputs(stderr, "\n");
    end
  end_unwind_protect
end

function line = progress_line(slot, seconds)
  job = jm__job_living(slot);
  progress = __jm__('wait', job.connection, job.id, 0);
  line = sprintf('%s: %d/%d done', jm__job_label(job), progress.done, progress.total);
  if progress.failed
    line = sprintf('%s, %d failed', line, progress.failed);
  end
  line = sprintf('%s, %.0f s', line, seconds);
  if progress.done && ~progress.ended
    line = sprintf('%s, about %.0f s left', line, seconds * (progress.total / progress.done - 1));
  end
end
