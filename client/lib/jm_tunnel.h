/* libjm: live bytes to and from a running task. docs/tunnels.md is the guide.
 *
 * Each call waits for the task to start, and returns when the tunnel has ended. A program that may
 * write to a closed pipe or socket should ignore SIGPIPE. */
#ifndef JM_TUNNEL_H
#define JM_TUNNEL_H

#include "jm.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct {
    jm_job_t job;
    uint32_t task;
    int input, output, errors; /* descriptors, which stay open; -1 for none */

    /* The value of TERM, for a terminal of the size that `input` has; NULL for pipes. */
    const char *terminal;

    /* Once the other end is there, and before `input` is read. May be NULL. */
    void (*on_ready)(void *context);
    void *context;
} jm_tunnel_t;

/* Runs a command inside the task. `status` is as a shell would give it. */
jm_status_t jm_exec(jm_t *jm, const jm_tunnel_t *tunnel, const char *const *argv, int *status);

/* Joins each connection that the listening socket accepts to that port of the task's machine,
 * until the task ends. It uses none of the tunnel's descriptors. */
jm_status_t jm_forward(jm_t *jm, const jm_tunnel_t *tunnel, int listener, uint16_t port);

/* The job's one task starts only once jm_attach has given it its standard input or, with
 * `terminal`, a terminal. It runs at most once, and is killed if that input is cut off. */
void jm_spec_live(jm_spec_t *spec, bool terminal);
jm_status_t jm_attach(jm_t *jm, const jm_tunnel_t *tunnel, int *status);

/* Makes such a job, with a terminal, that runs one task of an earlier job again on that worker. */
jm_status_t jm_replay(jm_t *jm, jm_job_t job, uint32_t task, const char *worker, jm_job_t *replay);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
