function jm__callbacks_enable()
  % From now on callbacks also run while the prompt is idle, and during pause.
  if ~jm__session('hooked')
    jm__session('hooked', true);
    add_input_event_hook(@() jm__callbacks_run());
    autoload('pause', fullfile(jm__home(), '__jm_object__.oct'));
  end
end
