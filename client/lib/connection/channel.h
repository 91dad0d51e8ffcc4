/* Requests and their replies, over one connection. A request is sent again, with the same id, until
 * it is answered. A handle keeps its idle channels, so that each thread can have one. */
#pragma once

#include "client/lib/connection/cluster.h"
#include "common/base/wire.h"
#include "common/net/link.h"
#include "common/transfer/link_gauge.h"

#include <bsd/sys/queue.h>

/* A deadline is a steady time, or one of these. */
#define DEADLINE_NEVER INT64_MAX
#define DEADLINE_PLAIN 0 /* as long as the manager needs, but only a minute without one */

int64_t deadline_after(double seconds);

/* How long to let the manager hold a request that must be answered by then. */
uint64_t deadline_wait(int64_t deadline);

typedef struct call {
    arena_t arena; /* holds the request's body and the reply */
    Pb__Message request;
    Pb__Message *reply;
    int64_t sent_at; /* first; 0 until then */
    TAILQ_ENTRY(call) next;
} call_t;

/* Empties the call, which starts as all zeroes, and returns its new request's body. */
#define CALL_BEGIN(call, KIND) call_begin(call, PB__MESSAGE__BODY_##KIND)
void *call_begin(call_t *call, Pb__Message__BodyCase kind);
void call_clear(call_t *call);

/* The body of the reply that it has, or NULL for a refusal. */
void *call_answer(const call_t *call, Pb__Message__BodyCase expected);

/* One request on any channel. Returns the reply's body, or NULL. */
#define CALL_RUN(jm, call, KIND) call_run(jm, call, PB__MESSAGE__BODY_##KIND, DEADLINE_PLAIN)
void *call_run(jm_t *jm, call_t *call, Pb__Message__BodyCase expected, int64_t deadline);

/* Runs a call that is answered with `done`, and clears it. */
bool call_finish(jm_t *jm, call_t *call);

typedef struct channel channel_t;

channel_t *channel_take(jm_t *jm);

/* Forgets its unanswered calls, and keeps it for later. Takes NULL. */
void channel_give_back(channel_t **self);

/* Closes the handle's idle channels, and frees it. */
void channel_close_cluster(jm_t *jm);

/* Never blocks. The call stays where it is until channel_next has taken it, or it is forgotten. */
void channel_send(channel_t *self, call_t *call);

/* Waits for the reply to the oldest call, and returns its body or NULL. After a timeout or an
 * interruption the call is still there to wait for. */
void *channel_next(channel_t *self, Pb__Message__BodyCase expected, int64_t deadline);

/* For calls that need no order. The second never blocks, and gives NULL if none has its reply. */
bool channel_await_any(channel_t *self);
call_t *channel_take_any(channel_t *self);

/* Forgets one that has not been taken. */
void channel_drop(channel_t *self, call_t *call);

/* Never blocks: sends again what has to be. False once every call has its answer. */
bool channel_poll(channel_t *self);

/* Of what goes to the manager, or of what comes from it. */
link_gauge_t *channel_gauge(channel_t *self, bool sending);

/* For messages that are no calls. */
link_t *channel_link(const channel_t *self);

const char *channel_address(const channel_t *self);

/* Calls sent and not yet taken. */
size_t channel_pending(const channel_t *self);
bool channel_has_reply(const channel_t *self); /* so that channel_next would not wait */
bool channel_has_sent_all(const channel_t *self);
void channel_forget(channel_t *self);
