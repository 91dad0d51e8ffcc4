/* A job's image on this machine, for a task that is run again here. */
#pragma once

#include "client/lib/connection/items.h"

/* Into the empty folder `root`, as the workers got it. */
bool launch_image_unpack(const items_t *job, const char *root);

/* The command that runs `argv` there, in this machine's `directory`. */
char **launch_image_command(arena_t *arena, const Pb__Image *image, const char *root,
                            const char *directory, char *const *argv);
