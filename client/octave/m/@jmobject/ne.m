function differ = ne(left, right)
  differ = ~eq(left, right);
end
