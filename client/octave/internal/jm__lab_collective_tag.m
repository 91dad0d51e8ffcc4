function tag = jm__lab_collective_tag()
  % Above users' tags. One will do, since all labs take part in collective operations in one order.
  tag = 2^32;
end
