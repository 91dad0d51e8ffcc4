#include "client/octave/native/lab_inbox.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static TAILQ_HEAD(, lab_message) inbox = TAILQ_HEAD_INITIALIZER(inbox);
static lab_reader_t reader;
static VECTOR(uint32_t) finished;
static atomic_uint stopped;

jm_status_t inbox_open(jm_t *jm, jm_job_t job)
{
    reader.job = job;
    return reader.mailbox ? JM_OK : jm_mailbox_open_early(jm, job, &reader.mailbox);
}

void inbox_close(void)
{
    for (lab_message_t *message = TAILQ_FIRST(&inbox), *next; message; message = next) {
        next = TAILQ_NEXT(message, next);
        lab_message_release(&message);
    }
    TAILQ_INIT(&inbox);
    lab_reader_close(&reader);
    finished.count = 0;
    stopped = 0;
}

static bool message_fits(const lab_message_t *message, lab_filter_t filter)
{
    return (filter.from_task == LAB_ANY || message->from_task == filter.from_task) &&
           (filter.order == LAB_ANY || message->label.order == filter.order) &&
           (filter.kind == LAB_ANY ? message->label.kind < LAB_COLLECTIVE
                                   : message->label.kind == (uint64_t)filter.kind);
}

/* Whether the inbox keeps it. */
static bool message_accept(lab_message_t *message)
{
    uint64_t kind = message->label.kind;

    if (kind <= LAB_ORDER || kind >= LAB_FOREIGN) {
        TAILQ_INSERT_TAIL(&inbox, message, next);
        return true;
    }
    if (kind == LAB_STOP)
        stopped = message->label.order;
    if (kind == LAB_FINISHED)
        VECTOR_PUSH(finished, message->from_task);
    lab_message_release(&message);
    return false;
}

static jm_status_t message_find(lab_filter_t filter, double timeout, lab_message_t **found)
{
    size_t were_finished = finished.count;
    jm_status_t status = JM_OK;

    TAILQ_FOREACH (*found, &inbox, next)
        if (message_fits(*found, filter))
            return JM_OK;
    while (timeout == 0 || finished.count == were_finished) {
        status = lab_reader_next(&reader, timeout, found);
        if (!*found || (message_accept(*found) && message_fits(*found, filter)))
            return status;
    }
    *found = NULL;
    return JM_TIMEOUT;
}

jm_status_t inbox_await(lab_filter_t filter, double timeout, lab_message_t **message)
{
    pthread_mutex_lock(&lock);

    jm_status_t status = message_find(filter, timeout, message);

    pthread_mutex_unlock(&lock);
    return status;
}

void inbox_remove(lab_message_t *message)
{
    pthread_mutex_lock(&lock);
    TAILQ_REMOVE(&inbox, message, next);
    pthread_mutex_unlock(&lock);
}

void inbox_fill(void)
{
    if (pthread_mutex_trylock(&lock) != 0)
        return;
    for (lab_message_t *message; lab_reader_next(&reader, 0, &message), message;)
        message_accept(message);
    pthread_mutex_unlock(&lock);
}

void inbox_drop_before(uint32_t order)
{
    pthread_mutex_lock(&lock);
    for (lab_message_t *message = TAILQ_FIRST(&inbox), *next; message; message = next) {
        next = TAILQ_NEXT(message, next);
        if (message->label.order < order && message->label.kind < LAB_FOREIGN) {
            TAILQ_REMOVE(&inbox, message, next);
            lab_message_release(&message);
        }
    }
    pthread_mutex_unlock(&lock);
}

int64_t inbox_count_unfit(lab_filter_t filter)
{
    const lab_message_t *message;
    int64_t count = 0;
    bool any_fits = false;

    pthread_mutex_lock(&lock);
    TAILQ_FOREACH (message, &inbox, next) {
        count += message->label.order == filter.order;
        any_fits |= message_fits(message, filter);
    }
    pthread_mutex_unlock(&lock);
    return any_fits ? -1 : count;
}

uint32_t inbox_count_finished(int64_t from_task)
{
    uint32_t count = 0;

    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < finished.count; i++)
        count += from_task == LAB_ANY || finished.at[i] == from_task;
    pthread_mutex_unlock(&lock);
    return count;
}

uint32_t inbox_stopped(void)
{
    return stopped;
}
