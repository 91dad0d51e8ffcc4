/* The workers that the operands and flags of `jm worker` mean. */
#pragma once

#include "client/cli/invocation.h"

typedef struct {
    const char *name; /* as the manager takes it: USER/NAME for a user's own */
    bool is_named;    /* and not only matched */
    jm_worker_t now;  /* as last heard */
} chosen_t;

typedef VECTOR(chosen_t) choice_t;

/* Each once, in the order of their names; free `at`. Exits if any operand matches none. */
choice_t workers_choose(invocation_t *invocation, const jm_cluster_report_t *cluster);

/* Takes their `now` from a later report, in which a forgotten one is missing. */
void choice_refresh(choice_t *choice, const jm_cluster_report_t *cluster);
