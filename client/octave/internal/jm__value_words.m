function words = jm__value_words(values)
  % The words that name the code for a cell's values. Plain arrays, which may be large, have none.
  [~, words] = __jm__('encode', values(~cellfun(@(value) isnumeric(value) || islogical(value), ...
                                                values)));
end
