/* The names of what a fetch keeps in the user's folders for a while. They are never attached. */
#pragma once

#include <fnmatch.h>
#include <stdbool.h>

static inline bool is_part_name(const char *name)
{
    return *name == '.' && fnmatch(".jm-????????????????.part", name, 0) == 0;
}
