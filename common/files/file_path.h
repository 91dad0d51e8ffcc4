/* Paths as text. No I/O. A plain path is relative, with no empty, "." or ".." part; "" is the top.
 */
#pragma once

#include "common/base/arena.h"

#include <stdbool.h>

bool file_path_is_plain(const char *path);

/* The order in which each folder is followed by all that is in it. */
int file_path_compare(const char *one, const char *other);

/* Where the relative path `word` leads from the plain path `base`; NULL if above the top. */
char *file_path_resolve(arena_t *arena, const char *base, const char *word);

/* What follows `folder` in `path`, which is "" for the folder itself; NULL if it is not in there.
 */
const char *file_path_within(const char *folder, const char *path);

/* The relative path from the plain path `folder` to `path`, which also counts from the top. */
char *file_path_between(arena_t *arena, const char *folder, const char *path)
    __attribute__((nonnull));

/* The length of a plain path's folder. */
size_t file_path_folder_length(const char *path);
char *file_path_folder(arena_t *arena, const char *path);
