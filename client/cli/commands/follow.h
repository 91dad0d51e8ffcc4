/* Stays with a job to its end: its output in task order, its progress, and its result files. */
#pragma once

#include "client/cli/invocation.h"

typedef struct {
    invocation_t *invocation;

    /* Where the job is one of several: all of them, which Ctrl-C cancels, and the command that
     * would go on from there. The caller then says what went wrong. */
    const jm_job_t *jobs;
    size_t count;
    const char *resume;
    bool only_watches;         /* then Ctrl-C leaves them running */
    jm_lookahead_t *lookahead; /* if they are followed in their order; else NULL */

    jm_progress_t now; /* of the job that was followed last */
    VECTOR(jm_job_t) delivered;
} follow_t;

/* Gives the exit status. */
int follow_job(follow_t *self, jm_job_t job);

/* Returns once their processes are gone. */
void follow_cancel_all(const follow_t *self);

/* The same, and then says why and exits. */
_Noreturn void follow_abandon(const follow_t *self, const char *why);
