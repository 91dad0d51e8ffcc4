/* All that the core stores or says. */
#pragma once

#include "common/base/fault.h"
#include "jobmanager/core/state/state.h"

/* Where an answer goes. */
typedef struct {
    peer_t peer;
    uint64_t request;
} reply_to_t;

arena_t *outbox_arena(core_t *core);
ProtobufCBinaryData outbox_bytes(core_t *core, const void *bytes, size_t size); /* a copy there */
void core_record(core_t *core, record_t record);
void extra_record(core_t *core, job_t *job, record_t record); /* one that counts in `extra_rows` */
void job_record(core_t *core, job_t *job, job_row_t row);
void key_record(core_t *core, key_row_t row);
void worker_record(core_t *core, worker_row_t row);
outgoing_t *outbox_outgoing(core_t *core, reply_to_t to, Pb__Message__BodyCase kind);
void *outbox_reply(core_t *core, reply_to_t to, Pb__Message__BodyCase kind);
void outbox_fill(core_t *core, outgoing_t *outgoing, const job_t *job, unsigned fill);

/* A copy in the arena of the set's ranges that reach into `within`, uncut. */
ranges_t outbox_ranges(core_t *core, const ranges_t *set, range_t within);

void outbox_fill_ended(core_t *core, outgoing_t *outgoing, const job_t *job, unsigned fill,
                       const ranges_t *tasks);

/* Both are for that worker's session. The second has a place in its sequence, so that a loss shows.
 */
outgoing_t *outbox_to_session(core_t *core, const worker_t *worker, Pb__Message__BodyCase kind);
outgoing_t *outbox_tell(core_t *core, worker_t *worker, Pb__Message__BodyCase kind);

void outbox_refuse(core_t *core, reply_to_t to, Pb__Refusal__Cause cause, const char *format, ...)
    PRINTF_LIKE(4, 5);
const Pb__Message *refusal_now(core_t *core, const Pb__Message *of, Pb__Refusal__Cause cause,
                               const char *format, ...) PRINTF_LIKE(4, 5);
void outbox_notice(core_t *core, bool fault, const char *format, ...) PRINTF_LIKE(3, 4);

/* Makes the latest notice an event too. `user` may be NULL. */
void outbox_raise(core_t *core, event_kind_t event, const user_t *user);

/* The message is complete, and leaves without waiting for the commit. */
void outbox_send_early(core_t *core, outgoing_t *outgoing);

/* The same for the latest that a worker was told, which may not pass an earlier one. */
bool outbox_may_tell_early(const core_t *core, const outgoing_t *outgoing);
void outbox_tell_early(core_t *core, worker_t *worker, outgoing_t *outgoing);
