function delete(objects)
  % The same as destroy. It also closes a pool.
  destroy(objects);
end
