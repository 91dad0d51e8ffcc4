function [local, sizes] = jm__codist_matched(local)
  % Gives an empty part the type of the other labs' parts, which must agree. And each part's size.
  jm__codist_together('making an array');
  told = vertcat(jm__lab_exchange({local([]), size(local), isempty(local)}){:});
  sizes = told(:, 2)';
  samples = [told(~[told{:, 3}], 1); told(1)];
  classes = cellfun(@class, samples(1:max(1, end - 1)), 'UniformOutput', false);
  if ~all(strcmp(classes, classes{1}))
    error('jobmanager:invalid', 'the labs'' parts of one array differ in class: %s', ...
          strjoin(unique(classes), ', '));
  elseif isempty(local)
    local = resize(samples{1}, size(local));
  end
end
