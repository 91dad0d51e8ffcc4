/* The shared libraries that this machine's loader finds with no search path. */
#pragma once

#include "common/files/elf_file.h"

/* Starts as all zeroes. free(cache.at) releases it. */
typedef struct {
    bytes_t cache;
    bool loaded;
} system_libraries_t;

/* The path of the one with that name, for this machine's own programs, or NULL. */
const char *system_libraries_find(system_libraries_t *self, arena_t *arena, const char *name,
                                  elf_file_t *file);

/* Whether it is a library that this machine's own programs could load. */
bool system_libraries_can_load(arena_t *arena, const char *path, elf_file_t *file);
