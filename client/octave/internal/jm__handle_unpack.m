function handle = jm__handle_unpack(description)
  switch numel(description)
    case 1
      handle = jm__handle_parse(description{1});
    case 2
      handle = anonymous(description{:});
    otherwise
      handle = scoped(description{:});
  end
end

% The captured variables become the parameters of a function that returns the handle.
function handle = anonymous(text, captured)
  rest = {};
  names = fieldnames(captured)';
  if isfield(captured, 'varargin') && iscell(captured.varargin)
    rest = captured.varargin;
    captured = rmfield(captured, 'varargin');
    names = [fieldnames(captured)', {'varargin'}];
  end
  values = struct2cell(captured);
  maker = jm__handle_parse(['@(' strjoin(names, ', ') ') ' text]);
  handle = maker(values{:}, rest{:});
end

% Only `load` can make a handle to a subfunction or private function from outside its file.
function handle = scoped(name, file, parentage)
  parentage = parentage(:);
  saved = save('-text', '-', 'parentage');
  cell_text = saved(strfind(saved, '# rows')(1):end);
  [stream, path] = mkstemp(fullfile(tempdir(), 'jm-handle-XXXXXX'));
  unwind_protect
    fprintf(stream, '# name: handle\n# type: function handle\n# octaveroot: %s\n# path: %s\n', ...
            OCTAVE_HOME(), jm__code_location(file, 'origin', 'file'));
    fprintf(stream, '# subtype: scopedfunction\n%s\n%s', name, cell_text);
    fclose(stream);
    handle = load('-text', path).handle;
  unwind_protect_cleanup
    unlink(path);
  end_unwind_protect
end
