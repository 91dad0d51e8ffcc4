/* The large result files of a slot's last task wait in the cache as blobs, until its next task has
 * its files. A dependant on this worker then need not copy them out of their stream. */
#pragma once

#include "common/files/digest.h"
#include "worker/guardian/sandbox/account.h"

#include <sys/stat.h>

struct guardian;

typedef struct {
    char *path;
    int64_t modified; /* which any use of it changes */
} recent_result_t;

typedef VECTOR(recent_result_t) recent_results_t;

/* A file under `top` that was just read, and is about to be removed. */
typedef struct {
    int top;
    const char *path;
    const struct stat *status;
    digest_t digest;
} result_file_t;

/* Called as the job's account, and only when the task has no process left. False only if it cannot
 * act as that account again. */
bool recent_results_add(struct guardian *guardian, const result_file_t *file, fault_t *fault);

/* Once they have no other names, and as the worker's own account. */
void recent_results_announce(struct guardian *guardian);

/* Removes those that no task has used. */
void recent_results_drop(struct guardian *guardian);
