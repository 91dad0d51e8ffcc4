#include "client/lib/tunnel/client_end.h"

#include "client/lib/connection/channel.h"
#include "common/base/clock.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#define FIRST_PAUSE (5 * MILLISECOND)
#define LONGEST_PAUSE (500 * MILLISECOND)

client_end_t *client_end_new(const jm_tunnel_t *to, const Pb__TunnelOpen *open)
{
    client_end_t *self = mem_zeroed(sizeof *self);
    Pb__Tunnel *header = &self->tunnel.header;
    uint64_t id;

    randombytes_buf(&id, sizeof id);
    tunnel_init(&self->tunnel, id, *open->terminal ? TUNNEL_TERMINAL_WINDOW : TUNNEL_WINDOW);
    self->open = *open;
    self->pause = FIRST_PAUSE;
    self->blocked_sink = -1;
    header->job = to->job;
    header->task = to->task;
    header->open = &self->open;
    return self;
}

void client_end_destroy(client_end_t **self)
{
    tunnel_free(&(*self)->tunnel);
    free(*self);
    *self = NULL;
}

static void on_refusal(client_end_t *self, const Pb__Message *message)
{
    if (message->refusal->cause == PB__REFUSAL__CAUSE__BUSY)
        return;
    call_answer(&(call_t){.reply = (Pb__Message *)message}, PB__MESSAGE__BODY_TUNNEL);
    self->failure = *error_state();
}

void client_end_on_message(client_end_t *self, const Pb__Message *message)
{
    if (message->body_case == PB__MESSAGE__BODY_REFUSAL)
        on_refusal(self, message);
    if (message->body_case != PB__MESSAGE__BODY_TUNNEL)
        return;
    if (message->tunnel->closed)
        fault_record(&self->failure.fault, FAULT_FAILED,
                     "the worker has lost the task or the tunnel");
    self->tunnel.header.open = NULL;
    self->is_ready |= message->tunnel->ready;
    tunnel_on_message(&self->tunnel, message->tunnel);
}

static void faults_notice(client_end_t *self, int64_t now)
{
    const tunnel_t *tunnel = &self->tunnel;
    fault_t *fault = &self->failure.fault;

    if (tunnel->source_error) {
        fault_record(fault, FAULT_FAILED, "cannot read the input: %s",
                     strerror(tunnel->source_error));
        self->failure.cause = "unreadable-input";
    } else if (tunnel->sink_error) {
        fault_record(fault, FAULT_FAILED, "cannot write the output: %s",
                     strerror(tunnel->sink_error));
    } else if (!tunnel->header.open && now - tunnel->heard_at > TUNNEL_SILENCE_LIMIT) {
        fault_record(fault, FAULT_MANAGER, "nothing has come from the task's worker for a minute");
    }
}

int64_t client_end_advance(client_end_t *self, tunnel_sender_t *send, void *context)
{
    tunnel_t *tunnel = &self->tunnel;
    int64_t now = clock_steady(), was_due_at = tunnel->speak_at;

    self->blocked_sink = tunnel_write(tunnel);
    faults_notice(self, now);

    int64_t next = tunnel_send(tunnel, send, context);

    if (tunnel->header.open && tunnel->speak_at != was_due_at) {
        next = tunnel->speak_at = now + self->pause;
        self->pause = MIN(2 * self->pause, LONGEST_PAUSE);
    }
    return next;
}

bool client_end_is_over(const client_end_t *self)
{
    return self->tunnel.has_exit || self->failure.fault.kind != FAULT_NONE;
}
