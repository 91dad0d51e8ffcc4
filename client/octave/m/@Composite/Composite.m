function made = Composite(varargin)
  % c = Composite()
  % c = Composite(n)
  % c = Composite([least, most])
  %
  % A variable with a value on each lab. Every variable that an spmd block assigns becomes one, and
  % in a later block it is that lab's value again. This makes one that has no values yet.
  %
  %   c{k}        lab k's value          c{k} = x      sets it
  %   c(:), c(k)  a cell of the values   exist(c, k)   whether lab k has one
  %
  % See also: distributed, labindex
  if nargin == 2 && strcmp(varargin{2}, 'jm__fields')
    fields = varargin{1};
  else
    remote = jm__remote_new(jm__labs_chosen(num2cell([varargin{:}]), 'Composite'));
    remote.keys(:) = {''};
    fields = struct('remote', remote, 'scalar', []);
  end
  made = class(fields, 'Composite');
end
