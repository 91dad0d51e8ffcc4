#pragma once

#include <string>

// Code in which `parfor (i = 1:n)` and `spmd (m, n)`, which Octave's parser rejects, have become
// `parfor (i = 1:n, Inf)` and `spmd ({(m), (n)}),`. A header must be on one line.
std::string headers_rewrite(std::string code);
