// zeros(n, 'distributed') and its kin. Octave chooses a method by class, and a string has none.
#pragma once

#include <octave/oct.h>

namespace octave
{

// Makes these built-in functions hand such a call to the package.
void constructors_extend(interpreter &interp);

} // namespace octave
