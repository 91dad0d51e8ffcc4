/* Which of the things that a task made, changed or removed are results, by the job's --results. */
#pragma once

#include "common/files/patterns.h"
#include "common/files/results_stream.h"

typedef struct {
    char *path;
    struct stat status;
    const Pb__FileEntry *given;
} waiting_folder_t;

typedef struct {
    arena_t arena;
    patterns_t patterns;
    const char *work;
    char *const *logs; /* results in any case, up to a NULL; may be NULL */

    /* Those that were not chosen, but are results if something in them is. Outermost first. */
    VECTOR(waiting_folder_t) folders;
} result_choice_t;

/* `self` starts as all zeroes, which takes everything. Paths count from the top. */
bool result_choice_open(result_choice_t *self, const Pb__JobSpec *spec, const char *work,
                        char *const *logs, fault_t *fault);
void result_choice_close(result_choice_t *self);

bool result_choice_takes(const result_choice_t *self, const char *path, bool is_folder);

/* For what was not taken, in the order of a walk. */
void result_choice_pass(result_choice_t *self, const char *path, const struct stat *status,
                        const Pb__FileEntry *given);

/* Before what was taken: writes the folders on its way that were passed. */
bool result_choice_write_way(result_choice_t *self, results_writer_t *writer, int top,
                             const char *path, fault_t *fault);
