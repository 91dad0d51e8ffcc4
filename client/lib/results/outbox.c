/* Sends without waiting for the manager's disk. Each Send is kept until it is answered, and a
 * thread repeats it after a crash, since the caller may by then be computing or waiting for mail.
 */
#include "client/lib/connection/call_window.h"
#include "client/lib/results/notes.h"
#include "common/base/deferred.h"
#include "common/base/limits.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#define WINDOW_BYTES (8 * MIB)

struct jm_outbox {
    deferred_t thread; /* its lock is over all of this */
    call_window_t window;
    jm_job_t job;
    uint64_t sender;
    error_state_t refusal; /* after which nothing can be sent in order */
};

static bool outbox_repeat(void *context)
{
    jm_outbox_t *self = context;

    return channel_poll(self->window.channel);
}

jm_status_t jm_outbox_open(jm_t *jm, jm_job_t job, jm_outbox_t **outbox)
{
    jm_outbox_t *self = mem_zeroed(sizeof *self);
    int cause = 0;

    self->thread = (deferred_t){.work = outbox_repeat, .context = self, .delay = 50 * MILLISECOND};
    self->job = job;
    randombytes_buf(&self->sender, sizeof self->sender);
    *outbox = call_window_open(&self->window, jm) && !(cause = deferred_start(&self->thread))
                  ? self
                  : NULL;
    if (cause)
        error_set(FAULT_FAILED, "cannot start a thread: %s", strerror(cause));
    if (!*outbox) {
        call_window_close(&self->window);
        free(self);
    }
    return error_status(*outbox);
}

/* Takes the answers that have come, and waits for more until it is down to that many bytes. */
static bool outbox_drain(jm_outbox_t *self, size_t bytes)
{
    call_window_t *window = &self->window;

    while (!self->refusal.fault.kind && (window->bytes > bytes || call_window_is_full(window) ||
                                         channel_has_reply(window->channel))) {
        size_t before = window->taken;

        if (call_window_take(window, PB__MESSAGE__BODY_DONE))
            continue;
        if (window->taken == before)
            return false;
        self->refusal = *error_state();
    }
    if (self->refusal.fault.kind)
        *error_state() = self->refusal;
    return !self->refusal.fault.kind;
}

static void send_some(jm_outbox_t *self, notes_cutter_t *cutter)
{
    call_t *call = call_window_next(&self->window);
    Pb__Send *send = CALL_BEGIN(call, SEND);

    send->job = self->job;
    send->sender = self->sender;
    send->sequence = self->window.sent + 1;
    send->in_order = true;
    notes_cut(cutter, send, &call->arena);
    call_window_send(&self->window);
}

jm_status_t jm_outbox_send(jm_outbox_t *outbox, const jm_message_t *messages, size_t count)
{
    notes_cutter_t cutter;
    bool going = notes_begin(&cutter, messages, count);

    pthread_mutex_lock(&outbox->thread.lock);
    while (going && notes_remain(&cutter) && (going = outbox_drain(outbox, WINDOW_BYTES)))
        send_some(outbox, &cutter);
    deferred_request(&outbox->thread);
    pthread_mutex_unlock(&outbox->thread.lock);
    return error_status(going);
}

jm_status_t jm_outbox_close(jm_outbox_t *outbox)
{
    if (!outbox)
        return JM_OK;
    deferred_stop(&outbox->thread);

    bool stored = outbox_drain(outbox, 0);

    call_window_close(&outbox->window);
    free(outbox);
    return error_status(stored);
}
