#include "client/lib/connection/channel.h"

#include "common/base/clock.h"
#include "common/base/limits.h"
#include "common/net/discovery.h"

#include <poll.h>
#include <sodium.h>
#include <stdlib.h>
#include <unistd.h>

#define TICK (100 * MILLISECOND)
#define FIRST_CONTACT_LIMIT (5 * SECOND)
#define FIRST_CONTACT_TRIES 3
#define ABSENCE_LIMIT MINUTE
#define ABSENCE_NOTICE (2 * SECOND)
#define REPLY_GRACE (2 * SECOND) /* the manager answers a wait when its time is up, not before */
#define BUSY_PAUSE (50 * MILLISECOND)

struct channel {
    jm_t *jm;
    pid_t process;
    link_t *link;
    seeker_t seeker;
    TAILQ_HEAD(, call) calls;
    size_t pending;
    call_t *unsent; /* the first call not yet sent on this connection */
    unsigned generation, failures;
    int64_t send_at, tick_at, wake_at;
    int64_t absent_since; /* 0 while the link is up */
    bool absence_noticed;
    link_gauge_t sending, receiving;
};

static channel_t *channel_new(jm_t *jm)
{
    profile_t profile = cluster_profile(jm);

    if (jm->personal && !jm->daemons->profile(jm->personal, jm->may_start, &profile))
        return NULL;

    link_t *link = link_new(&profile, error_fault());

    if (!link)
        return NULL;

    channel_t *self = mem_zeroed(sizeof *self);

    *self = (channel_t){.jm = jm, .process = getpid(), .link = link};
    TAILQ_INIT(&self->calls);
    link_set_finder(link, seeker_seek, &self->seeker);
    return self;
}

/* A link that came through fork() has lost its threads, so it can be neither used nor closed. */
static void channel_destroy(channel_t *self)
{
    if (self && self->process == getpid())
        link_destroy(&self->link);
    free(self);
}

channel_t *channel_take(jm_t *jm)
{
    for (size_t i = 0; i < IDLE_CHANNELS; i++) {
        channel_t *self = atomic_exchange(&jm->idle[i], NULL);

        if (self && self->process == getpid())
            return self;
        channel_destroy(self);
    }
    return channel_new(jm);
}

void channel_give_back(channel_t **self)
{
    channel_t *channel = *self;

    if (!channel)
        return;
    *self = NULL;
    channel_forget(channel);
    for (size_t i = 0; i < IDLE_CHANNELS; i++) {
        channel_t *none = NULL;

        if (atomic_compare_exchange_strong(&channel->jm->idle[i], &none, channel))
            return;
    }
    channel_destroy(channel);
}

void channel_close_cluster(jm_t *jm)
{
    for (size_t i = 0; i < IDLE_CHANNELS; i++)
        channel_destroy(atomic_exchange(&jm->idle[i], NULL));
    cluster_free(jm);
}

link_gauge_t *channel_gauge(channel_t *self, bool sending)
{
    return sending ? &self->sending : &self->receiving;
}

link_t *channel_link(const channel_t *self)
{
    return self->link;
}

const char *channel_address(const channel_t *self)
{
    return link_profile(self->link)->address;
}

size_t channel_pending(const channel_t *self)
{
    return self->pending;
}

void channel_forget(channel_t *self)
{
    TAILQ_INIT(&self->calls);
    self->pending = 0;
    self->unsent = NULL;
}

static void replies_take(channel_t *self)
{
    arena_t arena = {0};
    call_t *call;

    for (Pb__Message *reply; (reply = link_receive(self->link, &arena)); arena_clear(&arena)) {
        TAILQ_FOREACH (call, &self->calls, next)
            if (call->request.request == reply->request && !call->reply)
                break;
        if (call) {
            call->reply = reply;
            arena_adopt(&call->arena, &arena);
        }
    }
    arena_clear(&arena);
}

/* Returns whether it sent any. */
static bool requests_send(channel_t *self)
{
    bool any = false;

    if (self->generation != link_generation(self->link)) {
        self->generation = link_generation(self->link);
        self->unsent = TAILQ_FIRST(&self->calls);
        self->jm->contacted = true;
        if (seeker_settle(&self->seeker, link_profile(self->link), self->jm->profile_path))
            cluster_note_move(self->jm, link_profile(self->link)->address);
    }
    if (clock_steady() < self->send_at)
        return false;
    for (call_t *call; (call = self->unsent); self->unsent = TAILQ_NEXT(call, next)) {
        if (call->reply)
            continue;
        call->request.database = self->jm->database;
        call->request.ticket = call->request.ticket ?: cluster_ticket(self->jm, &call->arena);
        if (!link_send(self->link, &call->request))
            break;
        call->sent_at = call->sent_at ? call->sent_at : clock_steady();
        any = true;
    }
    return any;
}

static void channel_turn(channel_t *self)
{
    do
        replies_take(self);
    while (requests_send(self));
}

static void call_renew(call_t *call)
{
    call->reply = NULL;
    randombytes_buf(&call->request.request, sizeof call->request.request);
}

void channel_send(channel_t *self, call_t *call)
{
    /* What was seen before an idle spell says nothing about now. */
    if (self->pending == 0) {
        self->absent_since = 0;
        self->failures = 0;
        if (self->tick_at < clock_steady() - TICK)
            self->tick_at = clock_steady() + TICK;
        link_retry_now(self->link);
    }
    call_renew(call);
    call->sent_at = 0;
    TAILQ_INSERT_TAIL(&self->calls, call, next);
    self->pending++;
    if (!self->unsent)
        self->unsent = call;
    channel_turn(self);
}

/* The later calls may rest on the refused one, so they all go again. */
static void calls_repeat_later(channel_t *self)
{
    call_t *call;

    TAILQ_FOREACH (call, &self->calls, next)
        call_renew(call);
    self->unsent = TAILQ_FIRST(&self->calls);
    self->send_at = clock_steady() + BUSY_PAUSE;
}

static bool link_refuse(const channel_t *self)
{
    static const char *const causes[] = {
        [LINK_CONNECTING] = "unreachable",  [LINK_UP] = "unreachable",
        [LINK_UNREACHABLE] = "unreachable", [LINK_WRONG_MANAGER] = "wrong-manager",
        [LINK_UNKNOWN_KEY] = "unknown-key", [LINK_REVOKED] = "revoked",
    };

    link_explain(self->link, error_fault());
    error_state()->cause = causes[link_state(self->link)];
    return false;
}

static bool absence_bearable(const channel_t *self, int64_t absence, int64_t deadline)
{
    link_state_t state = link_state(self->link);

    if (state == LINK_UNKNOWN_KEY || state == LINK_REVOKED)
        return false;
    if (!self->jm->contacted && !self->jm->may_start)
        return absence < FIRST_CONTACT_LIMIT && link_failures(self->link) < FIRST_CONTACT_TRIES;
    return absence < ABSENCE_LIMIT || (deadline != DEADLINE_PLAIN && self->jm->contacted);
}

static void absence_end(channel_t *self)
{
    if (self->absence_noticed)
        cluster_notice(self->jm, "%s is back", link_profile(self->link)->manager);
    self->absence_noticed = false;
    self->absent_since = 0;
}

/* False when it is time to give up on the manager. */
static bool absence_watch(channel_t *self, int64_t now, int64_t deadline)
{
    const profile_t *profile = link_profile(self->link);

    if (link_state(self->link) == LINK_UP)
        return true;
    if (!self->absent_since)
        self->absent_since = now;
    if (!absence_bearable(self, now - self->absent_since, deadline)) {
        self->absent_since = 0; /* whoever tries again waits as long again */
        return link_refuse(self);
    }
    if (self->jm->contacted && !self->absence_noticed &&
        now - self->absent_since > ABSENCE_NOTICE) {
        self->absence_noticed = true;
        if (self->jm->personal)
            cluster_notice(self->jm,
                           "the personal cluster is stopped; 'jm local start' resumes it");
        else
            cluster_notice(self->jm, "lost %s (%s); waiting for it to come back", profile->manager,
                           profile->address);
    }
    return true;
}

/* Brings back a personal cluster's manager when it is missed, and its worker during a wait. One
 * that was stopped on purpose under a request is left alone. */
static bool personal_watch(channel_t *self, int64_t now, int64_t deadline)
{
    unsigned failures = link_failures(self->link);
    bool missed = failures > self->failures;
    bool waits = deadline != DEADLINE_PLAIN;

    self->failures = failures;
    if (!self->jm->may_start || !(missed || (waits && now >= self->wake_at)))
        return true;
    self->wake_at = now + SECOND;
    return self->jm->daemons->start(self->jm->personal,
                                    TAILQ_FIRST(&self->calls)->sent_at || !missed ? PERSONAL_REVIVE
                                                                                  : PERSONAL_BOTH);
}

static bool deadline_watch(const channel_t *self, int64_t now, int64_t deadline)
{
    int64_t grace = link_failures(self->link) ? 0 : REPLY_GRACE;

    if (deadline == DEADLINE_PLAIN || !self->jm->contacted || now - grace < deadline)
        return true;
    fault_record(error_fault(), FAULT_TIMEOUT, "timed out with no answer from %s",
                 link_profile(self->link)->manager);
    error_state()->cause = "no-answer";
    return false;
}

/* Whoever interrupts a submission needs the job's id, to cancel it. */
static bool call_is_making_job(const call_t *call, int64_t now)
{
    const Pb__Message *request = &call->request;
    bool makes = request->body_case == PB__MESSAGE__BODY_SUBMIT ||
                 (request->body_case == PB__MESSAGE__BODY_APPEND && request->append->seal);

    return makes && (call->reply || (call->sent_at && now < call->sent_at + REPLY_GRACE));
}

static bool interruption_watch(channel_t *self, int64_t now)
{
    if (now < self->tick_at)
        return true;
    self->tick_at = now + TICK;
    return call_is_making_job(TAILQ_FIRST(&self->calls), now) || cluster_go_on(self->jm);
}

static void channel_sleep(channel_t *self)
{
    struct pollfd readable = {.fd = link_fd(self->link), .events = POLLIN};
    int64_t now = clock_steady();
    int64_t until = MIN(link_deadline(self->link), self->tick_at);

    if (self->send_at > now)
        until = MIN(until, self->send_at);
    if (poll(&readable, 1, (int)(MAX(until - now + MILLISECOND - 1, 0) / MILLISECOND)) < 0)
        self->tick_at = 0; /* a signal, which may be the interruption */
}

void channel_drop(channel_t *self, call_t *call)
{
    if (self->unsent == call)
        self->unsent = TAILQ_NEXT(call, next);
    TAILQ_REMOVE(&self->calls, call, next);
    self->pending--;
}

static call_t *call_take(channel_t *self, call_t *call)
{
    uint64_t unknown = 0;

    channel_drop(self, call);
    atomic_compare_exchange_strong(&self->jm->database, &unknown, call->reply->database);
    return call;
}

static bool call_refused_as_busy(const call_t *call)
{
    return call->reply && call->reply->body_case == PB__MESSAGE__BODY_REFUSAL &&
           call->reply->refusal->cause == PB__REFUSAL__CAUSE__BUSY;
}

bool channel_has_reply(const channel_t *self)
{
    const call_t *call = TAILQ_FIRST(&self->calls);

    return call && call->reply && !call_refused_as_busy(call);
}

bool channel_poll(channel_t *self)
{
    call_t *call;

    channel_turn(self);
    TAILQ_FOREACH (call, &self->calls, next)
        if (!call->reply || call_refused_as_busy(call))
            break;
    if (call && call->reply)
        calls_repeat_later(self);
    return call;
}

bool channel_has_sent_all(const channel_t *self)
{
    return !self->unsent;
}

/* The oldest call if it has its answer or, with `any`, the oldest that has. */
static call_t *answered_find(channel_t *self, bool any)
{
    call_t *call = TAILQ_FIRST(&self->calls);

    while (any && call && !call->reply)
        call = TAILQ_NEXT(call, next);
    if (call && call_refused_as_busy(call))
        calls_repeat_later(self);
    return call && call->reply ? call : NULL;
}

static call_t *answered_await(channel_t *self, bool any, int64_t deadline)
{
    for (;; channel_sleep(self)) {
        channel_turn(self);

        int64_t now = clock_steady();
        call_t *call = answered_find(self, any);

        if (!interruption_watch(self, now))
            return NULL;
        if (link_state(self->link) == LINK_UP)
            absence_end(self);
        if (call)
            return call;
        if (!absence_watch(self, now, deadline) || !personal_watch(self, now, deadline) ||
            !deadline_watch(self, now, deadline))
            return NULL;
    }
}

void *channel_next(channel_t *self, Pb__Message__BodyCase expected, int64_t deadline)
{
    call_t *call = answered_await(self, false, deadline);

    return call ? call_answer(call_take(self, call), expected) : NULL;
}

bool channel_await_any(channel_t *self)
{
    return answered_await(self, true, DEADLINE_PLAIN);
}

call_t *channel_take_any(channel_t *self)
{
    if (!answered_find(self, true))
        channel_turn(self);

    call_t *call = answered_find(self, true);

    return call ? call_take(self, call) : NULL;
}
