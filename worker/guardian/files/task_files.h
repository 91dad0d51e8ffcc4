/* What a job's tasks find in their scratch folder, read from the cache. These may wait for it, as
 * cache_access.h says. */
#pragma once

#include "common/task/inherited.h"
#include "worker/guardian/guardian.h"

/* What a runner's start-up made. All zeroes is nothing. */
typedef struct {
    inherited_t files;
    layout_t layout;
    const cache_entry_t *cache_entry; /* which `fd` holds */
    int fd;
} kept_files_t;

/* Starts as all zeroes, and is freed even after a failure. */
typedef struct {
    manifest_t manifest;
    inherited_t shared; /* from the jobs that all tasks come after */
    inherited_t own;    /* from the latest task's parents, and the tasks with its number */
    inherited_t former; /* the same for the task before, whose files may still be on disk */
    kept_files_t kept, formerly_kept;
    layout_t inherited;
    bool has_layout;                  /* `inherited` is up to date */
    VECTOR(char *) own_cache_entries; /* their paths: no other task has a use for them */
} task_files_t;

/* The lists of the result files that all of a job's tasks get. */
cache_entry_t *task_files_upstream(arena_t *arena, const guarded_job_t *job, size_t *count);

bool task_files_load(task_files_t *self, guardian_t *guardian, fault_t *fault);
void task_files_free(task_files_t *self);

/* Takes the descriptor, of a cache entry of results whose paths count from the top. */
bool task_files_keep(task_files_t *self, int fd, fault_t *fault);

/* False if there were none. */
bool task_files_forget_kept(task_files_t *self);

/* Whether the next task's files from earlier tasks may differ from the latest one's. */
bool task_files_have_own(const task_files_t *self, const guarded_job_t *job);

/* The same for all its files. */
bool task_files_vary(const task_files_t *self, const guardian_t *guardian);

/* A descriptor to read one of their cache entries by, or -1. */
int task_files_open(const task_files_t *self, guardian_t *guardian,
                    const cache_entry_t *cache_entry, fault_t *fault);

/* The layout is to free(). What it points to lasts until the call after the next. */
bool task_files_layout(task_files_t *self, guardian_t *guardian, const task_name_t *task,
                       layout_t *layout, fault_t *fault);
