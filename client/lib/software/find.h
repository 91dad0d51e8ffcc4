/* Which software a job's program, or a path that the user names, stands for. */
#pragma once

#include "client/lib/software/software.h"

/* As a shell would, in the job's PATH. NULL if there is none. */
char *program_search(const software_t *self, const char *name);

/* An environment, an interpreter or a plain folder. */
bool software_add_named(software_t *self, const char *path);

/* What the job's command needs. With `only_program`, not the environment that is active. */
void software_add_command(software_t *self, const Pb__JobSpec *spec, bool only_program);
