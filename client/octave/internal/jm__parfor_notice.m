function jm__parfor_notice(plan, what, why)
  % Says why a loop is serial. It then stays so, without a word.
  jm__session('noticed', [jm__session('noticed'), {plan.key}]);
  place = '';
  if ~isempty(plan.place.file)
    place = sprintf(' at line %d of %s', plan.line, plan.place.file);
  end
  jm__warn('serial', 'the parfor%s %s: %s', place, what, why);
end
