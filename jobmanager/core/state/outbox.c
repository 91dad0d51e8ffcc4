/* Adds records and messages to the open batch. */
#include "jobmanager/core/state/outbox.h"
#include "jobmanager/core/state/apply.h"

#include <stdlib.h>

arena_t *outbox_arena(core_t *core)
{
    return &core->batch->arena;
}

ProtobufCBinaryData outbox_bytes(core_t *core, const void *bytes, size_t size)
{
    return (ProtobufCBinaryData){size, arena_copy(outbox_arena(core), bytes, size)};
}

void core_record(core_t *core, record_t record)
{
    state_apply(core, &record);
    VECTOR_PUSH(*core->batch, (struct step){.record = record});
    core->batch->records++;
}

void extra_record(core_t *core, job_t *job, record_t record)
{
    core_record(core, record);
    if (job->row.extra_rows != job->extras->rows)
        job_record(core, job, job->row);
}

void job_record(core_t *core, job_t *job, job_row_t row)
{
    record_t record = {.kind = RECORD_JOB, .job = row};

    record.job.extra_rows = job->extras->rows;
    if (job->recorded_in == core->batch_serial) {
        state_apply(core, &record);
        core->batch->at[job->recorded_at].record = record;
        return;
    }
    job->recorded_in = core->batch_serial;
    job->recorded_at = (uint32_t)core->batch->count;
    core_record(core, record);
}

void key_record(core_t *core, key_row_t row)
{
    row.confirmed_in = row.confirmed_in ?: core->cluster.database;
    row.host = arena_string(outbox_arena(core), row.host ?: "");
    row.used_from = arena_string(outbox_arena(core), row.used_from ?: "");
    core_record(core, (record_t){.kind = RECORD_KEY, .key = row});
}

void worker_record(core_t *core, worker_row_t row)
{
    row.name = arena_string(outbox_arena(core), row.name);
    row.host = arena_string(outbox_arena(core), row.host);
    row.failure = arena_string(outbox_arena(core), row.failure);
    row.node.data = arena_copy(outbox_arena(core), row.node.data, row.node.len);
    core_record(core, (record_t){.kind = RECORD_WORKER, .worker = row});
}

static Pb__Message *message_new(core_t *core, arena_t *arena, uint64_t request,
                                Pb__Message__BodyCase kind)
{
    Pb__Message *message = WIRE_NEW(arena, message);

    message->version = PROTOCOL_VERSION;
    message->request = request;
    message->database = core->cluster.database;
    wire_set_body(arena, message, kind);
    return message;
}

outgoing_t *outbox_outgoing(core_t *core, reply_to_t to, Pb__Message__BodyCase kind)
{
    outgoing_t *outgoing = arena_alloc(outbox_arena(core), sizeof *outgoing);

    *outgoing = (outgoing_t){
        .peer = to.peer,
        .message = message_new(core, outbox_arena(core), to.request, kind),
    };
    VECTOR_PUSH(*core->batch, (struct step){.outgoing = outgoing});
    return outgoing;
}

void *outbox_reply(core_t *core, reply_to_t to, Pb__Message__BodyCase kind)
{
    return outbox_outgoing(core, to, kind)->message->done;
}

void outbox_fill(core_t *core, outgoing_t *outgoing, const job_t *job, unsigned fill)
{
    outgoing->job = job->row.id;
    outgoing->fill |= fill;
    core->batch->fills += fill != FILL_NOTHING;
}

ranges_t outbox_ranges(core_t *core, const ranges_t *set, range_t within)
{
    const range_t *first = within.first <= within.last ? ranges_from(set, within.first) : NULL;
    const range_t *last = ranges_from(set, within.last);
    const range_t *end = last ? last + (last->first <= within.last) : NULL;
    size_t count = first ? (size_t)((end ?: set->at + set->count) - first) : 0;

    return (ranges_t){arena_copy(outbox_arena(core), first, count * sizeof *first), count, count};
}

void outbox_fill_ended(core_t *core, outgoing_t *outgoing, const job_t *job, unsigned fill,
                       const ranges_t *tasks)
{
    range_t within = {1, 0};

    if (tasks->count)
        within = (range_t){tasks->at[0].first, tasks->at[tasks->count - 1].last};
    outgoing->wanted = outbox_ranges(core, tasks, within);
    outgoing->failed_or_cancelled = outbox_ranges(core, &job->extras->failed_or_cancelled, within);
    outgoing->skipped = outbox_ranges(core, &job->extras->skipped, within);
    outgoing->has_cancelled = job->row.cancelled > 0;
    outbox_fill(core, outgoing, job, fill);
}

outgoing_t *outbox_to_session(core_t *core, const worker_t *worker, Pb__Message__BodyCase kind)
{
    outgoing_t *outgoing = outbox_outgoing(core, (reply_to_t){.peer = worker->peer}, kind);

    outgoing->message->session = worker->session;
    return outgoing;
}

outgoing_t *outbox_tell(core_t *core, worker_t *worker, Pb__Message__BodyCase kind)
{
    outgoing_t *outgoing = outbox_to_session(core, worker, kind);

    outgoing->message->sequence = ++worker->sent;
    outgoing->waits_for = worker->told_in;
    worker->told_in = core->batch_serial;
    return outgoing;
}

PRINTF_LIKE(2, 0) static char *text_format(arena_t *arena, const char *format, va_list values)
{
    char *text = mem_vformat(format, values);
    char *copy = arena_string(arena, text);

    free(text);
    return copy;
}

void outbox_refuse(core_t *core, reply_to_t to, Pb__Refusal__Cause cause, const char *format, ...)
{
    Pb__Refusal *refusal = outbox_reply(core, to, PB__MESSAGE__BODY_REFUSAL);
    va_list values;

    va_start(values, format);
    refusal->cause = cause;
    refusal->text = text_format(outbox_arena(core), format, values);
    va_end(values);
}

const Pb__Message *refusal_now(core_t *core, const Pb__Message *of, Pb__Refusal__Cause cause,
                               const char *format, ...)
{
    arena_clear(&core->reply_arena);

    Pb__Message *message =
        message_new(core, &core->reply_arena, of->request, PB__MESSAGE__BODY_REFUSAL);
    va_list values;

    va_start(values, format);
    message->session = of->session;
    message->refusal->cause = cause;
    message->refusal->text = text_format(&core->reply_arena, format, values);
    va_end(values);
    return message;
}

void outbox_notice(core_t *core, bool fault, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    notice_t notice = {text_format(outbox_arena(core), format, values), .fault = fault};
    va_end(values);
    VECTOR_PUSH(core->batch->notices, notice);
}

void outbox_raise(core_t *core, event_kind_t event, const user_t *user)
{
    notice_t *notice = &core->batch->notices.at[core->batch->notices.count - 1];

    notice->event = event;
    notice->user = user ? arena_string(outbox_arena(core), user->row.name) : NULL;
}

void outbox_send_early(core_t *core, outgoing_t *outgoing)
{
    outgoing->is_early = true;
    VECTOR_PUSH(core->early, outgoing);
}

bool outbox_may_tell_early(const core_t *core, const outgoing_t *outgoing)
{
    return outgoing->waits_for <= core->committed_serial;
}

void outbox_tell_early(core_t *core, worker_t *worker, outgoing_t *outgoing)
{
    worker->told_in = outgoing->waits_for;
    outbox_send_early(core, outgoing);
}
