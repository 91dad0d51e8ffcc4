/* Who this process is, when it is a task. */
#pragma once

#include "client/lib/jm.h"
#include "common/task/credential.h"

/* Fills `buffer` with a stored stream of an ended task, by way of this runner's worker. False if
 * it has to be read from the manager. */
typedef bool task_stream_reader_t(jm_job_t job, const jm_task_t *task, jm_stream_t stream,
                                  void *buffer);

task_stream_reader_t task_stream_read;

/* What a runner makes each task's credential from. */
typedef struct {
    const jm_call_t *call;
    const curve_key_t *ticket_secret;
    task_stream_reader_t *stream_read;
    credential_t of_job;
    bool is_valid;
} runner_credential_t;

/* It keeps the pointer. NULL goes back to the environment. */
void task_credential_follow(const runner_credential_t *runners);

/* The credential of the call that this runner is in, or else the one in the environment. */
bool task_credential(credential_t *credential);
