/* Tells whether two paths, perhaps on two machines, are the very same directory. */
#pragma once

#include "common/base/fault.h"
#include "common/base/wire.h"

/* The identity of the directory at `path`, in the arena, or NULL. */
Pb__DirectoryId *directory_id_read(arena_t *arena, const char *path, fault_t *fault);

bool directory_is_networked(const char *path);

bool directory_id_match(const Pb__DirectoryId *one, const Pb__DirectoryId *other);
