function variables = jm__script_run(jm_script__, jm_given__)
  % The task of batch(SCRIPT): takes its text and its workspace, and gives the variables at its end.
  for jm_name__ = fieldnames(jm_given__)'
    eval([jm_name__{1} ' = jm_given__.(jm_name__{1});']);
  end
  clear('jm_given__', 'jm_name__');
  eval(jm_script__);
  jm_found__ = struct();
  for jm_name__ = setdiff(who(), {'jm_found__', 'jm_script__', 'jm_name__', 'ans'})(:)'
    jm_found__.(jm_name__{1}) = eval(jm_name__{1});
  end
  variables = jm__variables_portable(jm_found__);
end
