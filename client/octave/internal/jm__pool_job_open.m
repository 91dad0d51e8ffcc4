function jm__pool_job_open(slot, stays_open)
  % Submits what jm__pool_job_new made, or else destroys it.
  done = false;
  unwind_protect
    jm__job_open(slot, stays_open, cell(2, 0));
    jm__record(slot, 'submitted', true);
    if ~stays_open
      __jm__('draft_send', jm__record(slot).draft, true);
      jm__job_close(slot);
    end
    done = true;
  unwind_protect_cleanup
    if ~done
      jm__job_destroy(slot);
    end
  end_unwind_protect
end
