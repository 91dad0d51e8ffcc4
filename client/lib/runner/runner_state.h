/* What a task could leave behind in a runner's process: its directory, umask, variables and
 * children. */
#pragma once

#include "common/base/process_tree.h"

/* All zeroes is one that was never saved. */
typedef struct {
    char *path;
    int directory;
    mode_t mask;
    VECTOR(char *) variables;
    VECTOR(char *) seen; /* `environ` when it last agreed with them */
    pids_t children;
} runner_state_t;

void runner_state_save(runner_state_t *self);
void runner_state_free(runner_state_t *self);

/* Takes the variable as it is now. */
void runner_state_keep_variable(runner_state_t *self, const char *name);

/* All but the children. With `by_path`, the directory may have been made anew. */
void runner_state_restore(runner_state_t *self, bool by_path);

/* Gives the children that were not saved a moment to end, and then kills them with all that they
 * started. Says whether any had to be killed. */
bool runner_state_end_children(const runner_state_t *self);
