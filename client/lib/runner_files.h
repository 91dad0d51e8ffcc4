/* What a shipped runner's tasks write in its directory. The kernel reports it, so after a task that
 * writes nothing no file is looked at. */
#pragma once

#include "common/frames.h"

typedef struct runner_files runner_files_t;

/* Watches the current directory, and writes to `results`, which must block. */
runner_files_t *runner_files_new(frames_t *results);
void runner_files_destroy(runner_files_t **self);

/* What is there now belongs to no task. */
void runner_files_accept(runner_files_t *self);

/* Sends what has been written since, as RUNNER_FILES frames. */
bool runner_files_send(runner_files_t *self);
