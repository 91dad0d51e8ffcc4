/* A task's values for its client are sent by a thread, many to a message, so that no send waits
 * for the manager's disk. */
#include "client/octave/native/queue.h"

#include "client/octave/native/lab_link.h"
#include "client/octave/native/task_link.h"
#include "client/octave/native/value.h"
#include "common/base/deferred.h"
#include "common/base/limits.h"

#include <stdio.h>
#include <stdlib.h>

#define SEND_DELAY (5 * MILLISECOND)
/* Past this, the task waits for the manager. */
#define WAITING_LIMIT (8 * MIB)

static struct {
    deferred_t sender; /* its lock is over all but `sending` */
    pthread_mutex_t sending;
    jm_t *jm;
    jm_job_t job;
    bool among_replies;
    bytes_t waiting;
    char failure[512];
} out = {.sending = PTHREAD_MUTEX_INITIALIZER};

/* With the lock held, which it lets go meanwhile. */
static bool waiting_send(void *context)
{
    bytes_t batch = out.waiting;
    jm_message_t message = {.to_task = out.among_replies ? JM_TO_CLIENT : JM_TO_QUEUES,
                            .tag = TAG_QUEUE,
                            .data = {batch.at, batch.count}};

    (void)context;
    out.waiting = (bytes_t){0};
    pthread_mutex_lock(&out.sending); /* first, so that batches keep their order */
    pthread_mutex_unlock(&out.sender.lock);

    jm_status_t status = jm_send(out.jm, out.job, NULL, &message, batch.count > 0);

    pthread_mutex_unlock(&out.sending);
    free(batch.at);
    pthread_mutex_lock(&out.sender.lock);
    if (status != JM_OK)
        snprintf(out.failure, sizeof out.failure, "%s", jm_error());
    return out.waiting.count > 0;
}

static void sender_start(void)
{
    out.jm = task_link_manager(&out.job);
    out.sender = (deferred_t){.work = waiting_send, .delay = SEND_DELAY};
    if (deferred_start(&out.sender) != 0)
        fail("failed", "cannot start a thread");
}

/* queue_send(value): to the client of the running task. */
static void queue_send(const mex_call_t *call)
{
    bytes_t value RELEASED_BY(bytes_release) = {0};

    value_write(&value, call->in[0], NULL);
    if (!out.sender.started)
        sender_start();
    pthread_mutex_lock(&out.sender.lock);
    if (out.waiting.count + value.count > WAITING_LIMIT)
        waiting_send(NULL);
    bytes_append(&out.waiting, value.at, value.count);
    deferred_request(&out.sender);
    pthread_mutex_unlock(&out.sender.lock);
}

static void sender_finish(void)
{
    if (!out.sender.started)
        return;
    pthread_mutex_lock(&out.sender.lock);
    waiting_send(NULL);
    pthread_mutex_unlock(&out.sender.lock);
    deferred_stop(&out.sender);

    bool failed = out.failure[0];
    char why[sizeof out.failure];

    snprintf(why, sizeof why, "%s", out.failure);
    out.failure[0] = '\0';
    if (failed)
        fail("failed", "a value for a DataQueue was not sent: %s", why);
}

void queue_finish(bool replies_follow)
{
    sender_finish();
    out.among_replies = replies_follow;
}

static jm_t *in_manager(const mex_call_t *call)
{
    return in_number(call, 0) != 0 ? in_held(call, 0, HELD_CLUSTER) : task_link_manager(NULL);
}

/* queue_post(cluster, job, task, is_claim, value), where the cluster is 0 in a task. */
static void queue_post(const mex_call_t *call)
{
    bytes_t value RELEASED_BY(bytes_release) = {0};

    value_write(&value, call->in[4], NULL);
    check(jm_send(in_manager(call), (jm_job_t)in_number(call, 1), NULL,
                  &(jm_message_t){.to_task = (uint32_t)in_number(call, 2),
                                  .tag = in_number(call, 3) != 0 ? TAG_CLAIM : TAG_QUEUE,
                                  .data = {value.at, value.count}},
                  1));
}

/* mailbox = queue_open(cluster, job) */
static void queue_open(const mex_call_t *call)
{
    jm_mailbox_t *mailbox;

    check(jm_mailbox_open_queues(in_held(call, 0, HELD_CLUSTER), (jm_job_t)in_number(call, 1),
                                 &mailbox));
    out_number(call, 0, held_add(HELD_MAILBOX, mailbox));
}

static void queue_close(const mex_call_t *call)
{
    jm_mailbox_close(in_held_remove(call, 0, HELD_MAILBOX));
}

/* [bytes, kind] = queue_receive(mailbox, timeout), where the mailbox is 0 for the task's own.
 * The kind is 'queue', 'none' if the time passed, or 'ended'. */
static void queue_receive(const mex_call_t *call)
{
    jm_mailbox_t *mailbox = in_number(call, 0) != 0 ? in_held(call, 0, HELD_MAILBOX) : NULL;
    const jm_message_t *message = NULL;
    bool came = message_await(mailbox, LAB_QUEUED, in_timeout(call, 1), &message);

    out_array(call, 0, array_from_bytes(message ? message->data : (jm_bytes_t){0}, mxUINT8_CLASS));
    out_array(call, 1, mxCreateString(message ? "queue" : came ? "ended" : "none"));
}

/* value = claim_receive(): the next claim in the running task's mailbox. */
static void claim_receive(const mex_call_t *call)
{
    const jm_message_t *message = NULL;

    message_await(NULL, LAB_CLAIM, JM_FOREVER, &message);
    if (!message)
        fail("failed", "the pool has been deleted");
    out_array(call, 0, value_read(&(jm_bytes_t){message->data.data, message->data.size}));
}

const command_t queue_commands[] = {
    {"queue_send", queue_send, 1},
    {"queue_post", queue_post, 5},
    {"queue_open", queue_open, 2},
    {"queue_close", queue_close, 1},
    {"queue_receive", queue_receive, 2},
    {"claim_receive", claim_receive, 0},
    {0},
};
