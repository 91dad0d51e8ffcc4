/* What the tasks and runners of a guardian's job see of the machine's files. Where that differs
 * from the host's view, they enter a namespace, which is made once and serves one after another. */
#pragma once

#include "worker/guardian/sandbox/mounts.h"
#include "worker/guardian/sandbox/namespace.h"
#include "worker/guardian/sandbox/temp_folders.h"

struct guardian;

/* Starts as all zeroes. */
typedef struct {
    mounts_t shown; /* for the guardian's job, whose arena has the texts */
    bool is_made;
    namespace_t namespace;
    const namespace_t *parent;
    char *top;            /* the worker's folder for what it mounts, or NULL */
    temp_folders_t *temp; /* NULL if tasks see the host's */
} sandbox_t;

/* Whether this process can make one; if not, the fault says why. It takes about a millisecond. */
bool sandbox_is_possible(fault_t *fault);

/* The job's tasks and runners will find that file or folder, read-only, at that absolute path. A
 * later one lies over an earlier one. It lasts until the guardian gets another job, and saying it
 * again does nothing. */
void sandbox_show(struct guardian *guardian, const char *source, const char *target);

/* Whether the job's tasks miss what the host has at that absolute path. */
bool sandbox_hides(const struct guardian *guardian, const char *path);

/* Before a task or runner whose scratch folder is in the namespace `parent`, or in the host's for
 * NULL. With `together` it shares /dev/shm with its job's other members on this machine. */
bool sandbox_prepare(struct guardian *guardian, const namespace_t *parent, bool together,
                     fault_t *fault);

/* After the last of its processes is gone. */
void sandbox_finish(struct guardian *guardian);

/* What the task must then enter, or NULL. */
const namespace_t *sandbox_namespace(const sandbox_t *self);

/* It is made again when it is next needed. */
void sandbox_drop(struct guardian *guardian);

/* The same, and it forgets what the job was to be shown. */
void sandbox_reset(struct guardian *guardian);
