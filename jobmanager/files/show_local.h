/* Tells a reader on this machine where a stored file is. */
#pragma once

#include "jobmanager/files/names.h"

/* Leaves the chunk empty if that file is not there whole. `state` is the manager's folder. */
void file_store_show_local(const char *state, const stored_name_t *name, arena_t *arena,
                           Pb__Chunk *chunk);
