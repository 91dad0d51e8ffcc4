/* A private folder that holds a job's attached files. It serves one task after another: what a task
 * makes or changes is taken out, and only that is put back. Its files are touched as their owner,
 * whose other tasks could swap a folder for a link at any time. */
#pragma once

#include "worker/files/scratch_root.h"
#include "worker/guardian/files/shared_inputs.h"
#include "worker/guardian/files/task_files.h"

#include <sys/stat.h>

/* An entry as it was made. Its time of modification is in the past, so any write shows. */
typedef struct {
    uint64_t inode; /* 0 if it is not there */
    int64_t modified, changed;
    mode_t mode;
} stamp_t;

typedef struct {
    layout_item_t item;
    stamp_t stamp;
    bool shared; /* it was made in an overlay's lower layer */
    bool seen;   /* by the collection that is under way */
} placed_t;

typedef VECTOR(placed_t) placements_t;

typedef struct scratch {
    arena_t arena;
    account_t account;
    digest_t key;             /* of the jobs that it may serve */
    const guarded_job_t *job; /* the guardian's, whichever that is now */
    char *const *logs;        /* while a batch script ends: its output files, up to a NULL */
    deleter_t *deleter;
    task_files_t task_files;
    const char *path;
    int base;                /* the folder at `path`, as all but its tasks see it */
    shared_inputs_t *inputs; /* mounted over that, or NULL */
    int fd;                  /* what its tasks see: one of those two */
    stamp_t top;
    placements_t placed; /* what the latest task was given, in order */
    bool whole;          /* nothing has been touched since it was filled */
    bool adopts;         /* what was just kept is still there, and need not be made */
    int64_t filled_at;   /* by the clock that stamps files */
    int64_t used_at;
} scratch_t;

/* For the guardian's job. These two may wait for the cache; see cache_access.h. */
scratch_t *scratch_new(guardian_t *guardian, uint64_t exec_id, fault_t *fault);
bool scratch_fill(scratch_t *self, guardian_t *guardian, const task_name_t *task, fault_t *fault);

/* The same while a runner is in it, so it stays the very folder that it is. */
bool scratch_refill(scratch_t *self, guardian_t *guardian, const task_name_t *task, fault_t *fault);

/* Puts an empty folder in its place. */
bool scratch_clear(scratch_t *self, fault_t *fault);

/* The folder on disk that has those of its files which are not shared. */
int scratch_own_top(const scratch_t *self);

/* False if a shared one has been damaged in the cache. */
bool scratch_inputs_are_sound(const scratch_t *self, fault_t *fault);

digest_t scratch_key(const guarded_job_t *job);
bool scratch_serves(const scratch_t *self, const guarded_job_t *job);

/* Removes it from the disk too. */
void scratch_destroy(scratch_t **self);

stamp_t stamp_of(const struct stat *status);
bool stamp_equal(const stamp_t *one, const stamp_t *other);

/* An empty folder that is the account's alone: a descriptor of it, or -1. */
int scratch_top_make(const char *path, const account_t *account, fault_t *fault);
void scratch_top_remove(const char *path, int fd, const account_t *account);

/* collect.c */

/* NULL if the task was not given that path. */
placed_t *scratch_find_placed(const scratch_t *self, const char *path);

/* Takes the next part of a FILES stream. */
typedef bool result_sink_t(void *context, const bytes_t *bytes, fault_t *fault);

/* Takes out what has been made or changed, and gives it to the sink, unless that is NULL.
 * A FAULT_INPUT means that it is too large. */
bool scratch_collect(scratch_t *self, result_sink_t *sink, void *context, fault_t *fault);

/* The same when no process is left in it, so that large files can become recent results. */
bool scratch_collect_last(scratch_t *self, guardian_t *guardian, result_sink_t *sink, void *context,
                          fault_t *fault);

/* As the first, but the sink gets only those paths, which count from the top and end with a NULL.
 */
bool scratch_collect_only(scratch_t *self, char *const *paths, result_sink_t *sink, void *context,
                          fault_t *fault);

/* The same with what was kept before, but it all stays, and its paths count from the top. */
bool scratch_copy_changes(scratch_t *self, result_sink_t *sink, void *context, fault_t *fault);

/* scratch_keep.c */

/* Later tasks start with what has been made or changed. A fill must follow. */
bool scratch_keep(scratch_t *self, guardian_t *guardian, fault_t *fault);
void scratch_forget_kept(scratch_t *self);
