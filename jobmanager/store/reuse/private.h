/* What the parts of a lookup share. */
#pragma once

#include "jobmanager/core/state/lookup.h"
#include "jobmanager/store/reuse/inputs.h"
#include "jobmanager/store/tables.h"

/* A job whose results are read. */
typedef struct {
    uint64_t id;
    job_folder_t folder;
    bool sound;
} maker_t;

/* What is known of a job whatever its task. */
typedef struct known_job {
    arena_t arena;
    maker_t self;
    int64_t stamp; /* of its submission, which a retry may revise */
    const Pb__JobSpec *spec;
    const Pb__JobOptions *options;
    bool has_items;
    manifest_t manifest;
    const char *obstacle; /* why its inputs cannot be told, in which case the rest is not set */
    inputs_t inputs;
    digest_t digest;

    maker_t *each;          /* for `after_each`, once they have been read */
    uint64_t compared_with; /* another job, and how this one's inputs differ */
    const char *changes;
} known_job_t;

/* known_jobs.c. A job stays good until KNOWN_JOBS others have been asked for. */
known_job_t *known_job_get(store_t *store, uint64_t id);
maker_t maker_read(store_t *store, uint64_t id);

/* upstream.c. `work` counts the rows read, and more for files. */
void prerequisites_read(store_t *store, const known_job_t *job, lookup_t *lookup, size_t *work);

/* Of all the results that the task gets. Gives a job whose results cannot be compared, or 0. */
uint64_t upstream_digest(store_t *store, known_job_t *job, const lookup_t *lookup, uint32_t task,
                         digest_t *digest, size_t *work);

/* why.c. Why a task with the inputs in `row` and `own` has found no result; in the arena. */
const char *why_it_runs(store_t *store, known_job_t *job, known_job_t *previous,
                        const task_name_t *task, const stored_inputs_t *row, const inputs_t *own,
                        arena_t *arena);

/* Of a lookup, so that other commits do not wait long. */
#define WORK_LIMIT 8192
#define FILE_WORK 8
