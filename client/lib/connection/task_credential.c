#include "client/lib/connection/task_credential.h"

#include <stdlib.h>

/* A process has one set of descriptors, and so at most one runner. */
static const runner_credential_t *the_runners;

void task_credential_follow(const runner_credential_t *runners)
{
    the_runners = runners;
}

bool task_stream_read(jm_job_t job, const jm_task_t *task, jm_stream_t stream, void *buffer)
{
    return the_runners && the_runners->stream_read(job, task, stream, buffer);
}

bool task_credential(credential_t *credential)
{
    const char *text = getenv(CREDENTIAL_VARIABLE);

    if (!the_runners)
        return text && credential_parse(text, credential);
    if (!the_runners->is_valid || the_runners->call->task == 0)
        return false;
    *credential = the_runners->of_job;
    credential_issue(credential, the_runners->ticket_secret, the_runners->call->task,
                     the_runners->call->attempt);
    return true;
}
