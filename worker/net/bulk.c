#include "worker/net/bulk.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/net/compression.h"
#include "common/transfer/bulk_window.h"
#include "common/transfer/link_gauge.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#define ALONE_AFTER (100 * MILLISECOND)
#define BACKGROUND_PAUSE (LOCATE_INTERVAL * 3 / 2)
#define REQUESTS_LIMIT 64
#define PEER_REQUESTS_LIMIT 4096
#define RETRY_PAUSE (250 * MILLISECOND)
#define ANSWER_LIMIT (5 * MINUTE) /* the last Put of a huge file waits for its sync */

/* A manager that has just restarted refuses until it has adopted the worker's tasks. */
#define REFUSALS_LIMIT 240

typedef struct {
    uint64_t id;
    transfer_mark_t mark;
    transfer_t *transfer; /* NULL once its reply is not wanted */
    size_t bytes;
    int64_t sent_at;
    size_t put_carried, put_plain_size;
} request_t;

struct bulk {
    loop_t *loop;
    const connection_t *control; /* to the manager, or else... */
    const profile_t *peer;
    connection_t *connection;
    bool cannot_connect;
    alarm_t alarm;
    TAILQ_HEAD(, transfer) awake;
    VECTOR(request_t) requests; /* oldest first */
    size_t unanswered_bytes;
    bulk_window_t window;
    link_gauge_t sending, receiving;
    uint64_t last_id;
    int64_t answered_at, background_resumes_at;
    loop_handler_t *on_change;
    void *context;
};

static void transfer_sleep(bulk_t *self, transfer_t *transfer)
{
    if (transfer->awake)
        TAILQ_REMOVE(&self->awake, transfer, link);
    transfer->awake = false;
}

void bulk_wake(bulk_t *self, transfer_t *transfer)
{
    if (!transfer->awake)
        TAILQ_INSERT_TAIL(&self->awake, transfer, link);
    transfer->awake = true;
    loop_alarm(self->loop, &self->alarm, 0);
}

void bulk_defer_background(bulk_t *self)
{
    self->background_resumes_at = clock_steady() + BACKGROUND_PAUSE;
}

void bulk_remove(bulk_t *self, transfer_t *transfer)
{
    transfer_sleep(self, transfer);
    for (size_t i = 0; i < self->requests.count; i++)
        if (self->requests.at[i].transfer == transfer)
            self->requests.at[i].transfer = NULL;
}

void bulk_withdraw(bulk_t *self, transfer_t *transfer)
{
    Pb__Message message = PB__MESSAGE__INIT;
    arena_t arena = {0};
    Pb__Get *get = wire_set_body(&arena, &message, PB__MESSAGE__BODY_GET);

    get->withdrawn = arena_alloc(&arena, self->requests.count * sizeof *get->withdrawn);
    for (size_t i = 0; i < self->requests.count; i++)
        if (self->requests.at[i].transfer == transfer)
            get->withdrawn[get->n_withdrawn++] = self->requests.at[i].id;
    if (get->n_withdrawn)
        connection_send(self->connection, &message);
    arena_clear(&arena);
    bulk_remove(self, transfer);
}

void bulk_restart(bulk_t *self, transfer_t *transfer)
{
    bulk_remove(self, transfer);
    transfer->kind->rewind(transfer);
    bulk_wake(self, transfer);
}

void bulk_continue(bulk_t *self, transfer_t *transfer, transfer_step_t step)
{
    if (step == TRANSFER_REWOUND)
        bulk_restart(self, transfer);
    else
        bulk_wake(self, transfer);
}

static void requests_abandon(bulk_t *self)
{
    for (size_t i = 0; i < self->requests.count; i++)
        if (self->requests.at[i].transfer)
            bulk_restart(self, self->requests.at[i].transfer);
    self->requests.count = self->unanswered_bytes = 0;
    loop_alarm(self->loop, &self->alarm, 0);
}

static void on_refusal(bulk_t *self, transfer_t *transfer, const Pb__Refusal *refusal)
{
    Pb__Refusal__Cause cause = refusal->cause;
    bool passes = cause == PB__REFUSAL__CAUSE__DISK_FULL || cause == PB__REFUSAL__CAUSE__BUSY;
    bool final = cause == PB__REFUSAL__CAUSE__INVALID || cause == PB__REFUSAL__CAUSE__FAILED;

    if (final || (!passes && ++transfer->refusals > REFUSALS_LIMIT)) {
        bulk_remove(self, transfer);
        transfer->kind->on_failure(transfer, refusal->text);
        return;
    }
    transfer->pause = passes ? MIN(2 * transfer->pause + MILLISECOND, RETRY_PAUSE) : RETRY_PAUSE;
    transfer->resumes_at = clock_steady() + transfer->pause;
    bulk_restart(self, transfer);
}

/* Returns what the request takes of the window. */
static size_t request_compress(bulk_t *self, request_t *request, Pb__Message *message,
                               arena_t *arena)
{
    int64_t now = request->sent_at;

    if (message->body_case == PB__MESSAGE__BODY_GET) {
        message->get->compress = link_gauge_is_slow(&self->receiving, now);
        return link_gauge_weigh(&self->receiving, now, request->bytes);
    }
    if (message->body_case != PB__MESSAGE__BODY_PUT)
        return request->bytes;
    if (link_gauge_is_slow(&self->sending, now))
        put_compress(arena, message->put);
    /* The last one waits for the disk. */
    request->put_carried = message->put->finish ? 0 : message->put->data.len;
    request->put_plain_size = message->put->plain_size;
    return message->put->data.len;
}

static void reply_gauge(bulk_t *self, const request_t *request, const Pb__Message *reply)
{
    if (reply->body_case == PB__MESSAGE__BODY_CHUNK)
        link_gauge_note(&self->receiving, request->sent_at, self->answered_at,
                        reply->chunk->data.len, reply->chunk->plain_size);
    else if (reply->body_case == PB__MESSAGE__BODY_STORED)
        link_gauge_note(&self->sending, request->sent_at, self->answered_at, request->put_carried,
                        request->put_plain_size);
}

static void reply_pass_on(bulk_t *self, const request_t *request, const Pb__Message *reply)
{
    transfer_t *transfer = request->transfer;
    arena_t arena = {0};

    if (reply->body_case != PB__MESSAGE__BODY_CHUNK || chunk_expand(&arena, reply->chunk)) {
        transfer->kind->on_reply(transfer, reply, request->mark);
    } else {
        bulk_remove(self, transfer);
        transfer->kind->on_failure(transfer, "a piece of the file cannot be expanded");
    }
    arena_clear(&arena);
}

static void on_message(void *context, const Pb__Message *reply)
{
    bulk_t *self = context;
    size_t i = 0;

    while (i < self->requests.count && self->requests.at[i].id != reply->request)
        i++;
    if (i == self->requests.count)
        return;
    request_t request = self->requests.at[i];
    memmove(&self->requests.at[i], &self->requests.at[i + 1],
            (--self->requests.count - i) * sizeof request);
    self->unanswered_bytes -= request.bytes;
    self->answered_at = clock_steady();
    bulk_window_note_reply(&self->window, clock_steady() - request.sent_at);
    reply_gauge(self, &request, reply);
    loop_alarm(self->loop, &self->alarm, 0);

    if (!request.transfer)
        return;
    if (reply->body_case == PB__MESSAGE__BODY_REFUSAL) {
        on_refusal(self, request.transfer, reply->refusal);
        return;
    }
    request.transfer->refusals = 0;
    reply_pass_on(self, &request, reply);
}

static void on_change(void *context, link_t *link)
{
    bulk_t *self = context;

    (void)link;
    self->window = (bulk_window_t){0};
    requests_abandon(self);
    if (self->on_change)
        self->on_change(self->context);
}

void bulk_on_change(bulk_t *self, loop_handler_t *handler, void *context)
{
    self->on_change = handler;
    self->context = context;
}

static const profile_t *control_profile(const bulk_t *self)
{
    return link_profile(connection_link(self->control));
}

const char *bulk_address(const bulk_t *self)
{
    return control_profile(self)->address;
}

static void follow_control(void *context, profile_t *profile)
{
    memcpy(profile->address, control_profile(context)->address, sizeof profile->address);
}

static void transfer_take_turn(bulk_t *self, transfer_t *transfer, int64_t now)
{
    Pb__Message message = PB__MESSAGE__INIT;
    arena_t arena = {0};
    size_t bytes = transfer->kind->request(transfer, &message, &arena);

    transfer_sleep(self, transfer);
    if (transfer->failure) {
        bulk_remove(self, transfer);
        transfer->kind->on_failure(transfer, transfer->failure);
    } else if (message.body_case != PB__MESSAGE__BODY__NOT_SET) {
        message.request = ++self->last_id;
        message.database = transfer->database;

        request_t request = {message.request, transfer->mark, transfer, bytes, .sent_at = now};

        request.bytes = request_compress(self, &request, &message, &arena);
        VECTOR_PUSH(self->requests, request);
        self->unanswered_bytes += request.bytes;
        if (!transfer->background)
            bulk_defer_background(self);
        connection_send(self->connection, &message); /* if it fails, the link is about to change */
        bulk_wake(self, transfer);
    }
    arena_clear(&arena);
}

/* Little is left unanswered in the background, since that cannot be called back. */
static int64_t transfer_due_at(const bulk_t *self, const transfer_t *transfer)
{
    if (!transfer->background)
        return transfer->resumes_at;
    return self->unanswered_bytes >= BULK_WINDOW_STEP
               ? ALARM_OFF
               : MAX(transfer->resumes_at, self->background_resumes_at);
}

static bool has_room(const bulk_t *self, int64_t now)
{
    if (self->peer)
        return self->requests.count < PEER_REQUESTS_LIMIT;

    /* A full window rides out a slow write, and delays only tasks that are being handed out. */
    bool alone = now - connection_heard_at(self->control) > ALONE_AFTER;
    size_t window = alone ? BULK_WINDOW : bulk_window_bytes(&self->window);

    return self->requests.count < REQUESTS_LIMIT && self->unanswered_bytes + BULK_CHUNK <= window;
}

/* Returns when to try again. */
static int64_t send_requests(bulk_t *self, int64_t now)
{
    while (has_room(self, now)) {
        int64_t earliest = ALARM_OFF;
        transfer_t *transfer;

        TAILQ_FOREACH (transfer, &self->awake, link) {
            if (transfer_due_at(self, transfer) <= now)
                break;
            earliest = MIN(earliest, transfer_due_at(self, transfer));
        }
        if (!transfer)
            return earliest;
        transfer_take_turn(self, transfer, now);
    }
    return ALARM_OFF;
}

static int64_t answer_deadline(const bulk_t *self)
{
    return self->requests.count
               ? MAX(self->requests.at[0].sent_at, self->answered_at) + ANSWER_LIMIT
               : ALARM_OFF;
}

static void on_alarm(void *context)
{
    bulk_t *self = context;
    connection_handlers_t handlers = {self, on_message, on_change,
                                      self->peer ? NULL : follow_control};
    int64_t now = clock_steady();
    fault_t fault;

    if (!self->connection)
        self->connection =
            connection_new(self->loop, self->peer ?: control_profile(self), &handlers, &fault);
    self->cannot_connect = !self->connection;
    if (self->cannot_connect) {
        log_fault("%s", fault.text);
        on_change(self, NULL);
        loop_alarm(self->loop, &self->alarm, now + 5 * SECOND);
        return;
    }
    if (bulk_state(self) != LINK_UP)
        return;
    if (now >= answer_deadline(self))
        requests_abandon(self);
    int64_t again = send_requests(self, now);
    loop_alarm(self->loop, &self->alarm, MIN(again, answer_deadline(self)));
}

bulk_t *bulk_new(loop_t *loop, const connection_t *control)
{
    bulk_t *self = mem_zeroed(sizeof *self);

    self->loop = loop;
    self->control = control;
    self->alarm = (alarm_t){.handler = on_alarm, .context = self};
    TAILQ_INIT(&self->awake);
    randombytes_buf(&self->last_id, sizeof self->last_id);
    return self;
}

bulk_t *bulk_new_to_peer(loop_t *loop, const profile_t *profile)
{
    bulk_t *self = bulk_new(loop, NULL);

    self->peer = profile;
    return self;
}

link_state_t bulk_state(const bulk_t *self)
{
    if (self->connection)
        return link_state(connection_link(self->connection));
    return self->cannot_connect ? LINK_UNREACHABLE : LINK_CONNECTING;
}

void bulk_retry_now(bulk_t *self)
{
    connection_retry_now(self->connection);
}

void bulk_destroy(bulk_t **self)
{
    if (!*self)
        return;
    loop_alarm((*self)->loop, &(*self)->alarm, ALARM_OFF);
    connection_destroy(&(*self)->connection);
    free((*self)->requests.at);
    free(*self);
    *self = NULL;
}
