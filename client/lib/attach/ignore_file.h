/* Reads a .jmignore, as editors save it. */
#pragma once

#include "common/files/patterns.h"

#define IGNORE_FILE ".jmignore"

/* Gives none if there is no such file. One that cannot be read is an error, since what it names
 * would travel. */
bool ignore_file_read(arena_t *arena, const char *path, patterns_t *patterns);
