/* The values of the running task's parents. Those that are stored apart are mapped. */
#pragma once

#include "client/lib/runner/runner_fetch.h"
#include "client/lib/runner/runner_files.h"

typedef struct {
    VECTOR(jm_input_t) all;
    task_numbers_t with_files;

    /* For each stored one: its ascending index in `all`, its file, and its mapping until taken. */
    VECTOR(size_t) indexes;
    VECTOR(runner_file_t) files;
    VECTOR(jm_bytes_t) mappings;
} runner_inputs_t;

/* From the task's bytes of common/task/task_inputs.h. False if they are malformed. */
bool runner_inputs_read(runner_inputs_t *self, frame_t inputs);
bool runner_inputs_fetch(runner_inputs_t *self);
bool runner_inputs_take(runner_inputs_t *self, size_t index, jm_bytes_t *mapping);
void runner_inputs_clear(runner_inputs_t *self);
void runner_inputs_free(runner_inputs_t *self);
