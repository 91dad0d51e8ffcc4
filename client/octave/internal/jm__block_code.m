function code = jm__block_code(block)
  % What is needed to run a parfor or spmd block elsewhere: its `text`, the `place` for
  % jm__block_run, the `words` for jm__code_collect, the `names` in it, those that it `writes`,
  % those whose earlier value it `reads` or may, and in `unfit` why it cannot leave, if it cannot.
  % `unsure` marks the nodes that may see such an earlier value.
  code = jm__cached('block', [block.file, block.text], @() studied(block));
  code.place = struct('file', block.file, 'name', block.name, 'class', block.class, 'nargin', ...
                      block.nargin, 'nargout', block.nargout, 'constants', block.constants);
end

function code = studied(block)
  writes = ismember(block.kind, {'set', 'changed'});
  is_name = writes | strcmp(block.kind, 'read');
  code.text = block.text;
  code.names = unique(block.label(is_name))(:)';
  code.writes = unique(block.label(writes))(:)';
  code.unsure = is_name & ~strcmp(block.kind, 'set');
  for node = find(strcmp(block.kind, 'set'))
    [from, to] = surely_set(block, node);
    code.unsure(block.first >= from & block.first <= to & strcmp(block.label, block.label{node})) = 0;
  end
  code.reads = unique(block.label(code.unsure))(:)';
  code.words = {[' ' strtrim(block.text)]};
  if is_absolute_filename(block.file)
    code.words{2} = block.file;
  end
  code.unfit = unfit(block);
end

% The characters that can be reached only through this assignment.
function [from, to] = surely_set(block, node)
  [from, to] = deal(1, 0);
  holder = block.parent(node);
  statement = block.parent(holder);
  if any(strcmp(block.kind{holder}, {'loop', 'try'}))
    list = find(block.parent == holder, 1, 'last');
    [from, to] = deal(block.first(list), block.last(list));
  elseif strcmp(block.kind{statement}, 'statement')
    [from, to] = deal(block.last(statement), block.last(block.parent(statement)));
  end
end

function why = unfit(block)
  why = '';
  keywords = strcmp(block.kind, 'keyword');
  breaks = find(keywords & strcmp(block.label, 'break'));
  unwritten = block.label(strcmp(block.kind, 'unwritten'));
  if ~isempty(unwritten)
    why = ['it ' unwritten{1}];
  elseif ~isempty(block.nested)
    why = ['it calls the nested function ' block.nested{1}];
  elseif any(keywords & strcmp(block.label, 'return'))
    why = 'it has a return';
  elseif ~all(jm__block_within(block, breaks, strcmp(block.kind, 'loop')))
    why = 'it has a break';
  end
end
