/* Large results that stay in this worker's cache until the manager has them copied or discarded. */
#include "common/transfer/stored_stream.h"
#include "worker/core/state.h"

#include <stdlib.h>

/* Past this many the manager is asked to take them, since each is looked for in lists. */
#define CROWD 1024

typedef struct held_result {
    TAILQ_ENTRY(held_result) link;
    worker_held_t about;
    bool reported; /* so the manager will say what becomes of it */
    bool listed;   /* in a Hello */
    Pb__Hold__Action ordered;
} held_result_t;

static held_result_t *result_find(const worker_core_t *self, const Pb__FileRef *file)
{
    held_result_t *result;

    TAILQ_FOREACH (result, &self->held.list, link) {
        const Pb__FileRef *own = &result->about.file;

        if (own->task == file->task && own->job == file->job && own->attempt == file->attempt &&
            own->stream == file->stream)
            break;
    }
    return result;
}

static void result_order(worker_core_t *self, held_result_t *result, Pb__Hold__Action action,
                         uint32_t as_attempt)
{
    if (action == result->ordered)
        return;
    VECTOR_PUSH(self->actions, (worker_action_t){.kind = WORKER_HOLD,
                                                 .key = result->about.key,
                                                 .hold = action,
                                                 .as_attempt = as_attempt});
    result->ordered = action;
    if (action < PB__HOLD__ACTION__RELEASE)
        return;
    TAILQ_REMOVE(&self->held.list, result, link);
    self->held.count--;
    self->held.bytes -= result->about.size;
    free(result);
}

void worker_core_limit_held(worker_core_t *self, uint64_t bytes)
{
    self->held.limit = bytes;
}

void worker_core_on_held(worker_core_t *self, const worker_held_t *held)
{
    held_result_t *result = mem_copy(&(held_result_t){.about = *held}, sizeof *result);

    TAILQ_INSERT_HEAD(&self->held.list, result, link);
    self->held.count++;
    self->held.bytes += held->size;
}

void worker_core_on_copied(worker_core_t *self, const Pb__FileRef *file, bool copied)
{
    if (copied)
        VECTOR_PUSH(self->held.copied, *file);
    else
        VECTOR_PUSH(self->held.lost, *file);
    self->reporting.urgent = true;
}

bool held_results_have(const worker_core_t *self, uint64_t job, const outcome_t *outcome,
                       Pb__Stream stream)
{
    Pb__FileRef file = stream_ref(job, outcome->task, outcome->attempt, stream);

    return result_find(self, &file) != NULL;
}

void held_results_obey(worker_core_t *self, const Pb__Hold *hold)
{
    held_result_t *result = hold->file ? result_find(self, hold->file) : NULL;

    if (result && (unsigned)hold->action <= PB__HOLD__ACTION__DISCARD)
        result_order(self, result, hold->action, hold->as_attempt);
}

void held_results_discard(worker_core_t *self, uint64_t job, bool reported_too)
{
    held_result_t *result, *next;

    TAILQ_FOREACH_SAFE (result, &self->held.list, link, next)
        if ((!job || result->about.file.job == job) && (reported_too || !result->reported))
            result_order(self, result, PB__HOLD__ACTION__DISCARD, 0);
}

void held_results_discard_attempt(worker_core_t *self, uint64_t job, const outcome_t *outcome)
{
    for (Pb__Stream s = PB__STREAM__VALUE; s <= PB__STREAM__FILES; s++) {
        Pb__FileRef file = stream_ref(job, outcome->task, outcome->attempt, s);
        held_result_t *result = result_find(self, &file);

        if (result)
            result_order(self, result, PB__HOLD__ACTION__DISCARD, 0);
    }
}

void held_results_on_welcome(worker_core_t *self)
{
    holdings_t unreported = {0};
    held_result_t *result, *next;

    self->held.copied.count = self->held.lost.count = 0;
    if (self->held.count == 0)
        return;
    worker_results_list(&self->results, &unreported);
    holdings_sort(&unreported);
    TAILQ_FOREACH_SAFE (result, &self->held.list, link, next) {
        const Pb__FileRef *file = &result->about.file;

        result->reported = !holdings_contain(&unreported, file->job, file->task, file->attempt);

        /* Made since the Hello by an attempt that is stale: the manager will never hear of it. */
        bool unknown = result->reported && !result->listed;

        result_order(self, result, unknown ? PB__HOLD__ACTION__DISCARD : PB__HOLD__ACTION__KEEP, 0);
    }
    free(unreported.at);
}

void held_results_list(const worker_core_t *self, Pb__Hello *hello, arena_t *arena)
{
    held_result_t *result;

    hello->results = arena_alloc(arena, self->held.count * sizeof(Pb__FileRef *));
    TAILQ_FOREACH (result, &self->held.list, link) {
        hello->results[hello->n_results++] = &result->about.file;
        result->listed = true;
    }
}

static void outcomes_note(worker_core_t *self, const Pb__Outcomes *outcomes, Pb__Report *report,
                          arena_t *arena)
{
    outcomes_reader_t reader = {.from = outcomes};

    for (outcome_t outcome; outcomes_next(&reader, &outcome);) {
        for (Pb__Stream s = PB__STREAM__VALUE; s <= PB__STREAM__FILES; s++) {
            Pb__FileRef file = stream_ref(outcomes->job, outcome.task, outcome.attempt, s);
            bool stored = outcome.streams[s].size && !outcome.streams[s].data;
            held_result_t *result =
                stored || outcome.reason != PB__REASON__SUCCEEDED ? result_find(self, &file) : NULL;

            if (!result || result->reported)
                continue;

            Pb__HeldResult *held = report->held[report->n_held++] = WIRE_NEW(arena, held_result);

            held->file = &result->about.file;
            held->digest = (ProtobufCBinaryData){DIGEST_SIZE, result->about.digest.bytes};
            held->fingerprint = (ProtobufCBinaryData){DIGEST_SIZE, result->about.fingerprint.bytes};
            result->reported = true;
        }
    }
}

static Pb__FileRef **files_take(file_refs_t *files, arena_t *arena, size_t *count)
{
    Pb__FileRef **list = arena_alloc(arena, files->count * sizeof(Pb__FileRef *));

    for (size_t i = 0; i < files->count; i++)
        list[i] = arena_copy(arena, &files->at[i], sizeof *files->at);
    *count = files->count;
    files->count = 0;
    return list;
}

void held_results_report(worker_core_t *self, Pb__Report *report, arena_t *arena)
{
    if (self->held.count == 0)
        return;
    report->held = arena_alloc(arena, self->held.count * sizeof(Pb__HeldResult *));
    for (size_t i = 0; i < report->n_outcomes; i++)
        outcomes_note(self, report->outcomes[i], report, arena);
    report->copied = files_take(&self->held.copied, arena, &report->n_copied);
    report->lost = files_take(&self->held.lost, arena, &report->n_lost);
    report->crowded = self->held.count > CROWD || self->held.bytes > self->held.limit;
}
