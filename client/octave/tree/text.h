// A block of Octave's parse tree, as plain values that the package's Octave code can study.
#pragma once

#include <octave/oct.h>

#include <octave/pt-all.h>

#include <set>
#include <string>
#include <utility>

namespace octave
{

struct block_text {
    // `text` is the statements, each on the line that it has in its file. `constants` holds the
    // values that it names jm__constant1 and so on. The other fields have an element for each node,
    // parents first: its `kind`, `label` and `parent`, and its `first` and `last` character.
    octave_scalar_map fields;
    std::set<std::string> names;
};

// `header` is a statement of the body to leave out, or null.
block_text block_write(tree_statement_list *body, const tree_statement *header);

// Octave reads the (n) of `spmd (n)` as the body's first statement. Gives that, or null.
tree_statement *spmd_header(tree_spmd_command &block);

} // namespace octave
