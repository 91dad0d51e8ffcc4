/* What a 64-bit program or shared library of this machine's byte order asks of the loader. */
#pragma once

#include "common/base/arena.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct elf_name {
    struct elf_name *next;
    char *text;
    char *library; /* of a symbol version that is needed */
} elf_name_t;

typedef struct {
    uint16_t machine;
    elf_name_t *libraries, *needed_versions, *defined_versions;
    char *rpath, *runpath; /* NULL for none */
} elf_file_t;

/* False for any other file. All of it is in the arena. */
bool elf_file_read(arena_t *arena, const char *path, elf_file_t *self);

/* The oldest glibc that it runs on, such as "2.34", or "". */
char *elf_file_glibc(const elf_file_t *self);
