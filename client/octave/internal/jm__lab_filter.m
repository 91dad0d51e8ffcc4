function [source, tag] = jm__lab_filter(caller, source, tag)
  % The arguments of labReceive or labProbe, with -1 for any.
  if nargin < 2 || strcmpi(source, 'any')
    source = -1;
  else
    source = jm__lab_checked(source, caller, true);
  end
  if nargin < 3
    tag = -1;
  else
    tag = jm__checked('count', 'A tag', tag);
  end
end
