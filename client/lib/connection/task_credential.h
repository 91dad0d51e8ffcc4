/* Who this process is, when it is a task. */
#pragma once

#include "client/lib/jm.h"
#include "common/task/credential.h"

/* What a runner makes each task's credential from. */
typedef struct {
    const jm_call_t *call;
    const curve_key_t *ticket_secret;
    credential_t of_job;
    bool is_valid;
} runner_credential_t;

/* It keeps the pointer. NULL goes back to the environment. */
void task_credential_follow(const runner_credential_t *runners);

/* The credential of the call that this runner is in, or else the one in the environment. */
bool task_credential(credential_t *credential);
