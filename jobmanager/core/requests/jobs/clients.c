/* A program that has ended closed its connections, and its job goes when the client lease ends. One
 * that is merely silent may be asleep: its job is suspended then, and kept for as long as can be.
 */
#include "jobmanager/core/requests/jobs/clients.h"
#include "jobmanager/core/state/apply.h"
#include "jobmanager/core/state/extras.h"
#include "jobmanager/core/state/outbox.h"
#include "jobmanager/core/state/wakeups.h"

/* A live program asks every WAIT_LIMIT, and the next pulse shows that it has closed. A connection
 * to a machine that is gone ends too, but only after twice WAIT_LIMIT. */
#define CLOSE_SEEN_WITHIN (WAIT_LIMIT + 5 * PULSE_INTERVAL)

static bool job_needs_client(const job_t *job)
{
    return (job->options->ephemeral && !job->row.kept) || job->row.staged;
}

static struct client *client_of(core_t *core, job_t *job)
{
    struct client *client = &job_extras(job)->client;

    if (!client->listed)
        LIST_INSERT_HEAD(&core->client_jobs, job, own_extras->client.entry);
    client->listed = true;
    return client;
}

static peer_t *peer_find(const struct client *client, peer_t peer)
{
    for (size_t i = 0; i < client->peers.count; i++)
        if (client->peers.at[i] == peer)
            return &client->peers.at[i];
    return NULL;
}

/* As opposed to someone who only looks at the job, and whose leaving says nothing. */
static bool comes_from_program(const Pb__Message *message)
{
    return message->body_case == PB__MESSAGE__BODY_SUBMIT ||
           message->body_case == PB__MESSAGE__BODY_APPEND ||
           (message->body_case == PB__MESSAGE__BODY_DESCRIBE && message->describe->keepalive) ||
           (message->body_case == PB__MESSAGE__BODY_READ_RESULTS && message->read_results->wait);
}

static void job_set_suspended(core_t *core, job_t *job, bool suspended)
{
    job->suspended = suspended;
    job_changed(core, job);
    wake_scheduler(core, (wakeup_t){.reason = WAKE_JOB_HAS_TASKS, .job = job->row.id});
    wake_scheduler(core, (wakeup_t){.reason = WAKE_ORDER});
    outbox_notice(core, false,
                  suspended
                      ? "the program of job %lu is silent: the job is kept, and starts no tasks"
                      : "job %lu goes on",
                  job->row.id);
}

void client_on_request(core_t *core, job_t *job, const request_t *request)
{
    job->asked_at = core->now.steady - core->stalled_time;
    if (job->suspended)
        job_set_suspended(core, job, false);
    if (!job_needs_client(job))
        return;

    struct client *client = client_of(core, job);
    bool known = peer_find(client, request->from->peer) != NULL;

    if (!known && !comes_from_program(request->message))
        return;
    if (!known)
        VECTOR_PUSH(client->peers, request->from->peer);
    client->heard_at = core->now.steady;
    client->ended = false;
}

void clients_on_disconnect(core_t *core, peer_t peer)
{
    job_t *job;

    LIST_FOREACH (job, &core->client_jobs, extras->client.entry) {
        struct client *client = &job_extras(job)->client;
        peer_t *found = peer_find(client, peer);

        if (!found)
            continue;
        *found = client->peers.at[--client->peers.count];
        client->ended =
            client->peers.count == 0 && core->now.steady - client->heard_at < CLOSE_SEEN_WITHIN;
        job_touch(core, job);
    }
}

void clients_on_disk_full(core_t *core)
{
    job_t *job;

    LIST_FOREACH (job, &core->client_jobs, extras->client.entry)
        job_touch(core, job);
}

static int64_t silent_since(const core_t *core, const job_t *job)
{
    return LIST_EMPTY(&job->waiters) ? job->asked_at + core->stalled_time : core->now.steady;
}

int64_t client_review_at(const core_t *core, const job_t *job)
{
    return job_needs_client(job) && !job->suspended
               ? silent_since(core, job) + core->settings.client_lease
               : NEVER;
}

int64_t client_expires_at(const core_t *core, const job_t *job)
{
    int64_t lease = core->settings.client_lease;
    bool kept = !job->extras->client.ended && core->disk != DISK_FULL;

    if (!job_needs_client(job))
        return NEVER;
    return silent_since(core, job) + (kept ? MAX(core->settings.keep_silent, lease) : lease);
}

void client_review(core_t *core, job_t *job)
{
    if (client_review_at(core, job) <= core->now.steady) {
        client_of(core, job);
        job_set_suspended(core, job, true);
    } else if (job->extras->client.listed && !job_needs_client(job)) {
        client_forget(job);
    }
}
