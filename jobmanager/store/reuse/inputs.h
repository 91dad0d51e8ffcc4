/* All that can alter what a task does, as a list of digests with names for people. No I/O. */
#pragma once

#include "common/files/digest.h"
#include "common/task/manifest.h"

typedef struct {
    const char *kind, *name; /* such as "the variable" and "MODE"; the name may be "" */
    digest_t digest;
} input_t;

typedef VECTOR(input_t) inputs_t; /* sorted; free(inputs.at) releases them */

/* What is the same for all of a job's tasks. */
inputs_t inputs_of_job(arena_t *arena, const Pb__JobSpec *spec, const Pb__JobOptions *options,
                       const manifest_t *manifest);

/* The rest, but for its values and for other tasks' results. */
inputs_t inputs_of_task(arena_t *arena, const task_name_t *task, const manifest_t *manifest);

/* Of a command's values, or of a function's item. */
digest_t inputs_values(arena_t *arena, const task_name_t *task, bool item_is_blob);

digest_t inputs_digest(const inputs_t *inputs);

/* Adds to a list in words, such as "the variable 'MODE' changed, the file 'a' is new". */
void inputs_describe_changes(const inputs_t *before, const inputs_t *now, bytes_t *words);
