/* The live state is noted as each batch is taken, since that is
 * what the store holds once the batch is committed. */
#include "tests/sim/cluster/snapshot.h"

#include "jobmanager/core/state/extras.h"
#include "jobmanager/core/state/held.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/tasks/early/early.h"
#include "tests/sim/cluster/chance.h"
#include "tests/sim/cluster/head.h"
#include "tests/sim/cluster/trace.h"

#include <string.h>

typedef struct {
    const char *name;
    uint64_t of, value;
} field_t;

typedef VECTOR(field_t) snapshot_t;

static snapshot_t committed, pending, recovered, backup;

#define NOTE(id, field) VECTOR_PUSH(*into, (field_t){#field, id, (uint64_t)(field)})

static uint64_t bytes_digest(const void *bytes, size_t size)
{
    uint64_t digest = size;

    for (size_t done = 0; done < size; done += sizeof(uint64_t)) {
        uint64_t word = 0;

        memcpy(&word, (const char *)bytes + done, MIN(size - done, sizeof word));
        digest = chance_mix(digest, word);
    }
    return digest;
}

static uint64_t text_digest(const char *text)
{
    return bytes_digest(text, strlen(text));
}

static uint64_t message_digest(const void *message)
{
    static bytes_t encoded;

    encoded.count = 0;
    wire_encode(message, &encoded);
    return bytes_digest(encoded.at, encoded.count);
}

static void span_note(snapshot_t *into, const span_row_t *span)
{
    NOTE(span->job, span->first);
    NOTE(span->job, span->last);
    NOTE(span->job, span->state);
    NOTE(span->job, span->attempt);
    NOTE(span->job, span->worker);
    NOTE(span->job, span->failures);
    NOTE(span->job, span->losses);
    NOTE(span->job, span->trial);
    NOTE(span->job, span->tries);
    NOTE(span->job, span->suspect);
    NOTE(span->job, span->gpus);
    NOTE(span->job, span->card_parts);
    NOTE(span->job, span->extra);
    NOTE(span->job, span->speculated);
}

/* Tasks queued behind a worker's slots, or behind the limit that it keeps to, cannot run at once.
 */
static uint32_t most_at_once(job_t *job)
{
    uint32_t most = 0;
    job_worker_t *job_worker;

    RB_FOREACH (job_worker, job_worker_tree, &job->job_workers)
        most += job_takes_one_slot(job) ? MIN(job_worker->held, MIN(job_worker->worker->row.slots,
                                                                    job->options->max_workers))
                                        : job_worker->held;
    return most;
}

static void books_check(job_t *job)
{
    uint32_t next = 1, in_spans = 0, leased = 0;
    span_t *span;

    RB_FOREACH (span, span_tree, &job->spans) {
        expect(span->row.first >= next && span->row.first <= span->row.last &&
                   span->row.last < job->row.cursor,
               "books: the spans of job %lu overlap", job->row.id);
        next = span->row.last + 1;
        in_spans += span_size(&span->row);
        leased += span_is_leased(&span->row) ? span_size(&span->row) : 0;
    }
    expect(in_spans + job_ended_tasks(job) == job->row.cursor - 1 && leased == job->leased,
           "books: job %lu has lost count of a task", job->row.id);
    /* A claim is on the books before the result that made room for it has been reported again. */
    expect(!job->options->max_workers || most_at_once(job) <= job->options->max_workers ||
               job_runs_together(job) ||
               (head.crashes && (job_may_go_early(job) || job_may_be_read_ahead(job))),
           "capacity: job %lu has %u tasks out", job->row.id, leased);
}

static void held_note(snapshot_t *into, const held_row_t *held)
{
    NOTE(held->job, held->task);
    NOTE(held->job, held->stream);
    NOTE(held->job, held->state);
    NOTE(held->job, held->attempt);
    NOTE(held->job, held->made_by);
    NOTE(held->job, held->worker);
    NOTE(held->job, held->size);
    NOTE(held->job, held->others);
    NOTE(held->job, held->losses);
    NOTE(held->job, held->depended_on);
    NOTE(held->job, held->unwanted);
    NOTE(held->job, held->shown);
    NOTE(held->job, bytes_digest(&held->digest, DIGEST_SIZE));
    NOTE(held->job, bytes_digest(&held->fingerprint, DIGEST_SIZE));
}

static void extras_note(snapshot_t *into, job_t *job)
{
    uint64_t id = job->row.id;
    mark_t *mark;

    NOTE(id, job->blocked);
    NOTE(id, job->extras->gathered);
    NOTE(id, job->extras->doubted);
    NOTE(id, job->extras->recalled);
    NOTE(id, job->extras->overrides.count);
    NOTE(id, job->extras->note_bytes);
    NOTE(id, bytes_digest(job->extras->failed_or_cancelled.at,
                          job->extras->failed_or_cancelled.count * sizeof(range_t)));
    NOTE(id, bytes_digest(job->extras->skipped.at, job->extras->skipped.count * sizeof(range_t)));
    for (size_t i = 0; i < job->extras->notes.count; i++)
        NOTE(id, job->extras->notes.at[i].number);
    NOTE(id, job->extras->held.hidden);
    for (const held_t *held = held_from(job, 1); held; held = held_next(held))
        held_note(into, &held->row);
    RB_FOREACH (mark, mark_tree, &job_extras(job)->marks)
        NOTE(mark->row.who, mark->row.reached);
}

static void job_note(snapshot_t *into, job_t *job)
{
    uint64_t id = job->row.id;
    span_t *span;
    job_worker_t *job_worker;

    books_check(job);
    NOTE(id, job->row.rank);
    NOTE(id, job->row.total);
    NOTE(id, job->row.cursor);
    NOTE(id, job->row.succeeded);
    NOTE(id, job->row.failed);
    NOTE(id, job->row.cancelled);
    NOTE(id, job->row.skipped);
    NOTE(id, job->row.last_note);
    NOTE(id, job->row.released);
    NOTE(id, job->row.cloned);
    NOTE(id, job->row.widest_item);
    NOTE(id, job->row.held);
    NOTE(id, job->row.open);
    NOTE(id, job->row.staged);
    NOTE(id, job->row.stop);
    NOTE(id, job->row.started_at);
    NOTE(id, job->row.ended_at);
    NOTE(id, job->row.delivered_at);
    NOTE(id, job->row.last_request);
    NOTE(id, job->owner);
    NOTE(id, job->submitted_at);
    NOTE(id, job->has_items);
    NOTE(id, job->kind);
    NOTE(id, bytes_digest(&job->key, JOB_KEY_SIZE));
    NOTE(id, message_digest(job->options));
    NOTE(id, job->leased);
    NOTE(id, job->requeued);
    NOTE(id, job->ready && !job_may_go_early(job)); /* whose wait for claims begins later */
    extras_note(into, job);
    RB_FOREACH (span, span_tree, &job->spans)
        span_note(into, &span->row);
    RB_FOREACH (job_worker, job_worker_tree, &job->job_workers)
        if (job_worker->blamed)
            NOTE(id, job_worker->worker->row.id);
}

static void worker_note(snapshot_t *into, const worker_t *worker)
{
    uint32_t id = worker->row.id;

    NOTE(id, text_digest(worker->row.name));
    NOTE(id, text_digest(worker->row.host));
    NOTE(id, bytes_digest(&worker->row.key, KEY_SIZE));
    NOTE(id, worker->row.scope);
    NOTE(id, worker->row.incarnation);
    NOTE(id, worker->row.slots);
    NOTE(id, worker->row.presence);
    NOTE(id, worker->row.left_at);
    NOTE(id, worker->row.drained);
    NOTE(id, worker->row.forgotten);
    NOTE(id, bytes_digest(worker->row.node.data, worker->row.node.len));
    NOTE(id, worker->held);
    NOTE(id, worker->suspects);
    NOTE(id, worker->row.speed * 1e9);
    NOTE(id, worker->allocated.cpus);
    NOTE(id, worker->allocated.memory);
    NOTE(id, worker->allocated.counts.count);
    NOTE(id, worker->allocated.card_parts[0]);
}

static void snapshot_take(snapshot_t *into, core_t *core)
{
    job_t *job;

    into->count = 0;
    NOTE(0, core->cluster.database);
    NOTE(0, core->cluster.last_job);
    NOTE(0, core->cluster.paused);
    NOTE(0, core->cluster.epoch);
    NOTE(0, core->job_count);
    NOTE(0, core->unended_jobs);
    NOTE(0, core->workers.count);
    NOTE(0, core->kind_count);
    for (size_t i = 0; i < core->users.count; i++) {
        NOTE(i + 1, core->users.at[i]->key_count);
        NOTE(i + 1, core->users.at[i]->cpus);
        NOTE(i + 1, core->users.at[i]->usage.slot_time);
    }
    for (size_t i = 0; i < core->workers.count; i++)
        worker_note(into, core->workers.at[i]);
    RB_FOREACH (job, job_ranks, &core->queue)
        job_note(into, job);
    VECTOR_PUSH(*into, (field_t){.name = "the end"});
}

/* The first field of `one` that differs, or NULL. Both close with the same mark. */
static const field_t *difference(const snapshot_t *one, const snapshot_t *other)
{
    for (size_t i = 0; i < one->count && i < other->count; i++)
        if (one->at[i].name != other->at[i].name || one->at[i].of != other->at[i].of ||
            one->at[i].value != other->at[i].value)
            return &one->at[i];
    return NULL;
}

static void recovered_check(void)
{
    const field_t *live = difference(&committed, &recovered);

    expect(!live, "recovery: %s of %lu was %lu, and is now %lu (%s)", live->name, live->of,
           live->value, recovered.at[live - committed.at].value,
           recovered.at[live - committed.at].name);
}

static void pending_commit(void)
{
    snapshot_t spare = committed;

    committed = pending;
    pending = spare;
    pending.count = 0;
}

void snapshot_on_taken(core_t *core, const batch_t *batch)
{
    if (batch && batch->records)
        snapshot_take(&pending, core);
}

void snapshot_on_written(const batch_t *batch)
{
    if (!batch->records)
        return;
    pending_commit();
    if (!one_in(16))
        return;

    core_t *core = head_load();

    snapshot_take(&recovered, core);
    recovered_check();
    core_destroy(&core);
}

/* A commit that was cut short may have happened or not, but never in part. */
void snapshot_on_recovered(core_t *core)
{
    snapshot_take(&recovered, core);
    if (pending.count && !difference(&pending, &recovered))
        pending_commit();
    pending.count = 0;
    recovered_check();
}

static void snapshot_copy(snapshot_t *into, const snapshot_t *from)
{
    into->count = 0;
    for (size_t i = 0; i < from->count; i++)
        VECTOR_PUSH(*into, from->at[i]);
}

void snapshot_back_up(void)
{
    snapshot_copy(&backup, &committed);
}

void snapshot_restore(uint64_t database)
{
    snapshot_copy(&committed, &backup);
    committed.at[0].value = database;
    pending.count = 0;
}

void snapshot_clear(void)
{
    committed.count = pending.count = 0;
}
