/* A shipped runner's requests about its directory, which its guardian fills and empties as it does
 * a command's. While tasks write nothing there, none is made. */
#pragma once

#include "common/task/runner_protocol.h"

typedef VECTOR(uint32_t) task_numbers_t;

typedef struct {
    frames_t guardian; /* its descriptor is -1 in place */
    uint32_t state;    /* the flags of the latest answer */
} runner_files_t;

void runner_files_open(runner_files_t *self);
void runner_files_close(runner_files_t *self);

/* Each does nothing in place, and is false if the guardian has gone. `changed` says that the
 * descriptor RUNNER_CHANGES_FD is readable. */
bool runner_files_start_job(runner_files_t *self, bool keeps_setup);
bool runner_files_keep(runner_files_t *self, bool changed);
bool runner_files_prepare(runner_files_t *self, uint32_t task, const task_numbers_t *parents);
bool runner_files_collect(runner_files_t *self, bool changed);
