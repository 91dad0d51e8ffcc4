/* A private folder that holds a job's attached files. It serves one task after another: what a task
 * makes or changes is taken out, and only that is put back. Its files are touched as their owner,
 * whose other tasks could swap a folder for a link at any time. */
#pragma once

#include "worker/exec/provisions.h"

#include <sys/stat.h>

/* An entry as it was made. Its time of modification is in the past, so any write shows. */
typedef struct {
    uint64_t inode; /* 0 if it is not there */
    int64_t modified, changed;
    mode_t mode;
} stamp_t;

typedef struct {
    laid_t laid;
    stamp_t stamp;
    bool seen; /* by the harvest that is under way */
} placed_t;

typedef VECTOR(placed_t) placements_t;

typedef struct scratch {
    arena_t arena;
    account_t account;
    digest_t key; /* of the jobs that it may serve */
    shredder_t *shredder;
    provisions_t provisions;
    const char *path;
    int fd;
    stamp_t top;
    placements_t placed; /* what the latest task was given, in order */
    bool whole;          /* nothing has been touched since it was filled */
    int64_t filled_at;   /* by the clock that stamps files */
    int64_t used_at;
} scratch_t;

/* For the guardian's job. These two may wait for the cache; see supply.h. */
scratch_t *scratch_new(guardian_t *guardian, uint64_t ticket, fault_t *fault);
bool scratch_fill(scratch_t *self, guardian_t *guardian, const task_name_t *task, fault_t *fault);

digest_t scratch_key(const guarded_job_t *job);
bool scratch_serves(const scratch_t *self, const guarded_job_t *job);

/* Removes it from the disk too. */
void scratch_destroy(scratch_t **self);

stamp_t stamp_of(const struct stat *status);
bool stamp_equal(const stamp_t *one, const stamp_t *other);

/* harvest.c: moves what the task made or changed into the capture's FILES stream. */
bool scratch_harvest(scratch_t *self, capture_t *capture, fault_t *fault);
