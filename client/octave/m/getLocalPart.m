function part = getLocalPart(array)
  % part = getLocalPart(C)
  %
  % This lab's part of a codistributed array, as a plain array.
  %
  % See also: globalIndices, codistributed, gather
  part = jm__codist_given(array, 'getLocalPart').local;
end
