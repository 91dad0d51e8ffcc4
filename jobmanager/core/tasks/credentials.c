/* What lets a running task make requests: its user's task key, and a ticket for its attempt. */
#include "jobmanager/core/tasks/credentials.h"
#include "common/task/ticket.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/outbox.h"

#include <string.h>

/* The job's key is mixed in, since a restored manager may give its id to another job. */
static curve_key_t job_secret(const core_t *core, const job_t *job, char purpose, uint32_t number)
{
    uint64_t key;

    memcpy(&key, &job->key, sizeof key);
    return secret_derive(&core->settings.secret, purpose, job->row.id << 32 | number, key);
}

curve_key_t ticket_secret(const core_t *core, const job_t *job, uint32_t worker)
{
    return job_secret(core, job, 'j', worker);
}

curve_key_t roster_secret(const core_t *core, const job_t *job, uint32_t attempt)
{
    return job_secret(core, job, 'r', attempt);
}

/* The worker that runs it, or 0. */
uint32_t attempt_holder(job_t *job, uint32_t task, uint32_t attempt)
{
    const span_t *span = span_holding(job, task);

    for (size_t i = 0; i < job->extras->speculative_attempts.count; i++)
        if (job->extras->speculative_attempts.at[i].task == task &&
            job->extras->speculative_attempts.at[i].attempt == attempt)
            return job->extras->speculative_attempts.at[i].worker;
    return span && span_is_leased(&span->row) && span->row.attempt == attempt ? span->row.worker
                                                                              : 0;
}

static curve_key_t task_key_secret(const core_t *core, uint32_t user, uint32_t salt)
{
    return secret_derive(&core->settings.secret, 'k', user, salt);
}

/* A user who is invited again after a revocation gets a new one. Its row's `uses` is its salt. */
void task_key_ensure(core_t *core, user_t *user)
{
    if (user->task_key_salt)
        return;

    key_row_t row = {.user = user->row.id, .role = PB__ROLE__TASK, .uses = user->key_count + 1};
    curve_key_t secret = task_key_secret(core, row.user, row.uses);

    row.key = key_pair_from_secret(&secret).public_key;
    key_record(core, row);
}

void credentials_add(core_t *core, const job_t *job, const worker_t *worker, Pb__Assign *assign)
{
    curve_key_t key = task_key_secret(core, job->owner, job->user->task_key_salt);
    curve_key_t secret = ticket_secret(core, job, worker->row.id);

    assign->owner->task_key = outbox_bytes(core, &key, KEY_SIZE);
    assign->ticket_secret = outbox_bytes(core, &secret, KEY_SIZE);
}
