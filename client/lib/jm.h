/* libjm: submit jobs to a jobmanager cluster, and get their results. docs/c.md is the guide.
 *
 * A jm_t may be used from several threads at once, and in a child after fork(). Any other handle is
 * for one thread at a time, in the process that made it, and is released before its jm_t.
 * The library never prints and sets no signal handler. Times are seconds; tasks count from 1. */
#ifndef JM_H
#define JM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* ---------------------------------------------------------------- errors */

/* The values are the exit statuses of jm. */
typedef enum {
    JM_OK = 0,
    JM_FAILED = 1,  /* on this machine, as with a full disk */
    JM_INVALID = 2, /* wrong input, past a limit, or no such job */
    JM_REFUSED = 3, /* the manager is unreachable, or it refused */
    JM_TIMEOUT = 4,
    JM_INTERRUPTED = 130,
} jm_status_t;

/* This thread's latest error, for a person: what failed and what to do. */
const char *jm_error(void);

/* The same for a program: "unreachable", "wrong-manager", "unknown-key", "revoked", "version",
 * "disk-full", "not-found", "forbidden", "name-taken", "restored", "usage", "unfetched" (a task's
 * files), "unreadable-input" (of a tunnel), "no-answer" (a JM_TIMEOUT in which the manager was
 * silent), or "" for anything else. */
const char *jm_error_cause(void);

const char *jm_version(void);

/* As a timeout. */
#define JM_FOREVER (-1.0)

typedef struct {
    const void *data;
    size_t size;
} jm_bytes_t;

/* ---------------------------------------------------------------- the cluster */

typedef struct jm jm_t;
typedef uint64_t jm_job_t;

enum {
    JM_NO_START = 1, /* a personal cluster that is not running is unreachable, and is not started */
};

/* `profile` is a name, a file, or "local" for the personal cluster. NULL means $JM_PROFILE, else
 * the default profile, else the personal cluster; in a lab cluster's task the last is replaced by
 * jm_connect_as_task. Nothing is contacted until it is needed. If the
 * first request cannot reach the manager it fails promptly. After that, calls ride through a
 * restart of the manager: those with a timeout until it passes, and the others for a minute. */
jm_status_t jm_connect(const char *profile, unsigned flags, jm_t **jm);
void jm_disconnect(jm_t *jm);

/* Whether this is a command that a worker started, or a runner within a task. */
bool jm_is_task(void);

/* Connects with the running task's own credential, which needs no profile. It is good until the
 * attempt ends, for what docs/messages.md lists. `job` and `task` may be NULL. */
jm_status_t jm_connect_as_task(jm_t **jm, jm_job_t *job, uint32_t *task);

/* Any of these may be NULL. They run on the thread that is inside a call. */
typedef struct {
    /* Asked ten times a second during a long call; true ends the call with JM_INTERRUPTED. */
    bool (*interrupted)(void *context);
    /* A line worth showing: files attached by themselves, the manager lost or found again. */
    void (*notice)(void *context, const char *text);
    void *context;
} jm_hooks_t;

/* Before the handle is shared between threads. */
void jm_set_hooks(jm_t *jm, const jm_hooks_t *hooks);

/* One more hook, with the same context. During a long transfer it gets, ten times a second, a line
 * to show in place of the last, and then NULL. Without it a notice gets that line now and then. */
void jm_set_progress_hook(jm_t *jm, void (*hook)(void *context, const char *line));

bool jm_is_personal(const jm_t *jm);

/* Each needs only those before it. */
// clang-format off
#include "jm_submit.h"
#include "jm_runner.h"
#include "jm_dcr.h"
#include "jm_messages.h"
#include "jm_control.h"
#include "jm_json.h"
#include "jm_results.h"
#include "jm_files.h"
#include "jm_admin.h"
#include "jm_reports.h"
#include "jm_flow.h"
// clang-format on

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
