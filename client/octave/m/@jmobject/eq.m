function same = eq(left, right)
  same = false;
  if isobject(left) && isobject(right)
    same = identities(left) == identities(right);
  end
end

function found = identities(objects)
  found = reshape(complex([objects.slot], [objects.number]), size(objects));
end
