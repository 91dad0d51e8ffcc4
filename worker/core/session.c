/* The conversation with the manager. Nothing is ever sent again within a session: at any sign of
 * loss the worker opens a new one, whose Hello says exactly what it holds. */
#include "worker/core/state.h"

#include <stdlib.h>

#define FIRST_HELLO_WAIT SECOND
#define REFUSAL_WAIT (250 * MILLISECOND)

static void session_reopen(worker_core_t *self, int64_t hello_at)
{
    self->session.state = SESSION_GREETING;
    self->session.awaits_welcome = false;
    self->session.hello_at = hello_at;
    self->session.hello_wait = FIRST_HELLO_WAIT;
}

void worker_core_on_link(worker_core_t *self, bool up)
{
    session_reopen(self, 0);
    if (!up)
        self->session.state = SESSION_DOWN;
}

static void outputs_discard(worker_core_t *self, exec_ids_t exec_ids)
{
    for (size_t i = 0; i < exec_ids.count; i++)
        worker_act(self, WORKER_DISCARD, 0, exec_ids.at[i]);
    free(exec_ids.at);
}

static void results_forget(worker_core_t *self, uint64_t job, const holdings_t *only)
{
    exec_ids_t exec_ids = {0};

    worker_results_forget(&self->results, job, only, &exec_ids);
    outputs_discard(self, exec_ids);
}

static void tasks_condemn(worker_core_t *self, const Pb__Holding *tasks, fate_t fate)
{
    selection_t selection = {
        .job = tasks->job,
        .first = tasks->first,
        .last = (uint32_t)MIN((uint64_t)tasks->first + tasks->count - 1, UINT32_MAX),
        .attempt = tasks->attempt,
    };

    if (selection.job && tasks->count > 0)
        worker_condemn(self, &selection, fate);
}

static void forget_stale(worker_core_t *self, const Pb__Welcome *welcome)
{
    holdings_t stale = {0};

    for (size_t i = 0; i < welcome->n_stale; i++) {
        tasks_condemn(self, welcome->stale[i], FATE_STALE);
        VECTOR_PUSH(stale, *welcome->stale[i]);
    }
    holdings_sort(&stale);
    results_forget(self, 0, &stale);
    free(stale.at);
    backlog_forget_unused_jobs(self);
}

/* In another database the same numbers mean other tasks. */
static void forget_database(worker_core_t *self)
{
    worker_condemn(self, SELECT_ALL, FATE_STALE);
    results_forget(self, 0, NULL);
    held_results_discard(self, 0, true);
    self->reporting.returned.count = 0;
    while (!TAILQ_EMPTY(&self->jobs))
        backlog_forget_job(self, TAILQ_FIRST(&self->jobs));
}

static void on_welcome(worker_core_t *self, const Pb__Message *message, int64_t now)
{
    session_t *session = &self->session;
    uint64_t heartbeat = message->welcome->heartbeat;

    if (message->database == session->database)
        forget_stale(self, message->welcome);
    else
        forget_database(self);
    session->database = message->database;
    session->state = SESSION_OPEN;
    session->awaits_welcome = false;
    session->heartbeat = heartbeat ? (int64_t)MIN(heartbeat, HOUR) : PULSE_INTERVAL;
    worker_results_unsend(&self->results);
    held_results_on_welcome(self);
    self->reporting.urgent = true;
    self->reporting.last_at = now;
}

static void on_ack(worker_core_t *self, const Pb__Ack *ack, int64_t now)
{
    if (self->session.state != SESSION_OPEN || ack->sent > self->session.received) {
        session_reopen(self, now);
        return;
    }
    worker_results_acknowledge(&self->results, ack->sequence);
    if (self->reporting.farewell && ack->sequence >= self->reporting.farewell)
        self->left = true;
}

static void on_cancel(worker_core_t *self, const Pb__Cancel *cancel)
{
    Pb__Holding tasks = {.job = cancel->job, .first = cancel->first, .count = cancel->count};
    exec_ids_t exec_ids = {0};

    tasks_condemn(self, &tasks, FATE_CANCELLED);
    worker_results_cancel(&self->results, cancel, &exec_ids);
    self->reporting.urgent |= exec_ids.count > 0;
    outputs_discard(self, exec_ids);
}

static void on_drop(worker_core_t *self, uint64_t id, int64_t now)
{
    held_job_t *job = backlog_find_job(self, id);

    results_forget(self, id, NULL);
    held_results_discard(self, id, false);
    if (job && job->spans > 0)
        reporting_soon(self, now);
    if (id)
        worker_condemn(self, SELECT_JOB(id), FATE_DROPPED);
    if (job)
        backlog_forget_job(self, job);
}

static void on_restart(worker_core_t *self, const Pb__Restart *restart)
{
    worker_act(self, WORKER_RESTART_RUNNERS, 0, 0);
    if (restart->now)
        slots_condemn(self, SELECT_ALL, FATE_EVICTED);
}

static void on_order(worker_core_t *self, const Pb__Message *message, int64_t now)
{
    switch (message->body_case) {
    case PB__MESSAGE__BODY_ASSIGN:
        self->session.epoch = message->assign->epoch;
        self->session.sent_at_assign = self->session.sent;
        if (!backlog_assign(self, message->assign, now))
            session_reopen(self, now + REFUSAL_WAIT);
        break;
    case PB__MESSAGE__BODY_RETRACT:
        worker_condemn(self, SELECT_ALL, FATE_RECALLED);
        self->reporting.urgent = true;
        break;
    case PB__MESSAGE__BODY_CANCEL:
        on_cancel(self, message->cancel);
        break;
    case PB__MESSAGE__BODY_DROP:
        on_drop(self, message->drop->job, now);
        break;
    case PB__MESSAGE__BODY_HOLD:
        held_results_obey(self, message->hold);
        break;
    case PB__MESSAGE__BODY_RESTART:
        on_restart(self, message->restart);
        break;
    case PB__MESSAGE__BODY_STOP:
        worker_core_leave(self);
        break;
    default: /* from a newer manager */
        break;
    }
}

static void on_sequenced(worker_core_t *self, const Pb__Message *message, int64_t now)
{
    session_t *session = &self->session;
    bool is_welcome = message->body_case == PB__MESSAGE__BODY_WELCOME;

    if (message->sequence <= session->received)
        return;
    if (message->sequence != session->received + 1 || is_welcome != session->awaits_welcome) {
        session_reopen(self, now);
        return;
    }
    session->received++;
    if (is_welcome)
        on_welcome(self, message, now);
    else
        on_order(self, message, now);
}

void worker_core_on_message(worker_core_t *self, const Pb__Message *message, int64_t now)
{
    const session_t *session = &self->session;
    bool listening = session->state == SESSION_OPEN || session->awaits_welcome;
    bool current = message->session == session->number;

    if (!listening || (!current && message->session != 0))
        return;
    if (message->body_case == PB__MESSAGE__BODY_REFUSAL)
        session_reopen(self, now + REFUSAL_WAIT);
    else if (message->body_case == PB__MESSAGE__BODY_RESYNC && session->state == SESSION_OPEN)
        session_reopen(self, now);
    else if (current && message->body_case == PB__MESSAGE__BODY_ACK)
        on_ack(self, message->ack, now);
    else if (current)
        on_sequenced(self, message, now);
}

static void *message_start(worker_core_t *self, arena_t *arena, Pb__Message **message,
                           Pb__Message__BodyCase kind)
{
    *message = WIRE_NEW(arena, message);
    (*message)->version = PROTOCOL_VERSION;
    (*message)->session = self->session.number;
    (*message)->sequence = ++self->session.sent;
    (*message)->database = self->session.database;
    return wire_set_body(arena, *message, kind);
}

static Pb__Message *hello_make(worker_core_t *self, int64_t now, arena_t *arena)
{
    session_t *session = &self->session;
    Pb__Message *message;

    session->number++;
    session->sent = session->received = session->sent_at_assign = 0;
    session->awaits_welcome = true;
    session->hello_at = now + session->hello_wait;
    session->hello_wait = MIN(2 * session->hello_wait, SILENCE_LIMIT);
    self->reporting.returned.count = 0; /* leaving them out of `held` says the same */
    self->reporting.farewell = 0;

    Pb__Hello *hello = message_start(self, arena, &message, PB__MESSAGE__BODY_HELLO);
    hello->incarnation = self->incarnation;
    hello->epoch = session->epoch;
    hello->node = WIRE_NEW(arena, node_status);
    hello->node->kind = "worker";
    hello->node->name = self->name;
    hello->node->slots = self->slot_count;
    hello->node->busy = self->busy;
    reporting_list_held(self, hello, arena);
    return message;
}

static int64_t message_deadline(const worker_core_t *self)
{
    if (self->session.state == SESSION_DOWN || self->left)
        return WORKER_NEVER;
    return self->session.state == SESSION_OPEN ? reporting_deadline(self) : self->session.hello_at;
}

Pb__Message *worker_core_next_message(worker_core_t *self, int64_t now, arena_t *arena)
{
    Pb__Message *message;

    backlog_expire(self, now);
    if (now < message_deadline(self))
        return NULL;
    if (self->session.state == SESSION_GREETING)
        return hello_make(self, now, arena);
    reporting_fill(self, message_start(self, arena, &message, PB__MESSAGE__BODY_REPORT), now,
                   arena);
    return message;
}

int64_t worker_core_deadline(const worker_core_t *self)
{
    return MIN(message_deadline(self), self->next_expiry);
}
