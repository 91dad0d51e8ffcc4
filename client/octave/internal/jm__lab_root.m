function root = jm__lab_root(root, caller)
  if ~isequal(root, labindex())
    root = jm__lab_checked(root, caller, true);
  end
end
