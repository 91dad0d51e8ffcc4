#include "jobmanager/core/state/recent.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/state.h"

#include <stdlib.h>
#include <string.h>

#define WEIGHT_LIMIT (128 * MIB)
#define JOB_WEIGHT_LIMIT (16 * MIB)
#define RESULTS_WEIGHT_LIMIT (2 * MIB)

/* More at once than this keep the workers busy for longer than a commit takes. */
#define UNRELATED_TASKS_LIMIT 2048

static int recent_order(const recent_task_t *a, const recent_task_t *b)
{
    return ORDER(a->job, b->job) ?: ORDER(a->task, b->task);
}

/* NOLINTBEGIN: the library's own code */
RB_GENERATE_INTERNAL(recent_tree, recent_task, entry, recent_order, __attribute__((unused)) static)
/* NOLINTEND */

recent_task_t *recent_find(core_t *core, const job_t *job, uint64_t task)
{
    recent_task_t probe = {.job = job->row.id, .task = task};

    return job->recent_weight ? RB_FIND(recent_tree, &core->recent.tasks, &probe) : NULL;
}

static void weight_add(core_t *core, job_t *job, recent_task_t *task, size_t weight)
{
    task->weight += weight;
    core->recent.weight += weight;
    job->recent_weight += (uint32_t)weight;
}

static void task_free(core_t *core, job_t *job, recent_task_t *task)
{
    recent_t *self = &core->recent;

    if (task->result) {
        TAILQ_REMOVE(&self->results, task, by_age);
        self->results_weight -= task->weight;
    }
    self->weight -= task->weight;
    self->specs -= task->task == RECENT_SPEC;
    job->recent_weight -= (uint32_t)task->weight;
    RB_REMOVE(recent_tree, &self->tasks, task);
    free(task->result);
    free(task);
}

static recent_task_t *task_add(core_t *core, job_t *job, recent_task_t head, const uint8_t *item,
                               const uint32_t *parents)
{
    size_t parents_size = head.parent_count * sizeof *parents;
    size_t weight = sizeof head + parents_size + head.item_size;

    if (weight > INLINE_LIMIT || core->recent.weight + weight > WEIGHT_LIMIT ||
        job->recent_weight + weight > JOB_WEIGHT_LIMIT)
        return NULL;

    recent_task_t *task = mem_resize(NULL, weight);

    *task = head;
    if (parents_size)
        memcpy(task->parents, parents, parents_size);
    if (head.item_size)
        memcpy(task->parents + head.parent_count, item, head.item_size);
    RB_INSERT(recent_tree, &core->recent.tasks, task);
    weight_add(core, job, task, weight);
    core->recent.specs += task->task == RECENT_SPEC;
    core->recent.has_news = true;
    return task;
}

recent_task_t *recent_message_put(core_t *core, job_t *job, uint64_t key, const void *message)
{
    bytes_t encoded = {0};

    if (message &&
        protobuf_c_message_get_packed_size(message) > INLINE_LIMIT - sizeof(recent_task_t))
        return NULL;
    if (message)
        wire_encode(message, &encoded);
    recent_message_forget(core, job, key);

    recent_task_t *entry = task_add(
        core, job,
        (recent_task_t){.job = job->row.id, .task = key, .item_size = (uint32_t)encoded.count},
        encoded.at, NULL);

    free(encoded.at);
    return entry;
}

void *recent_message(core_t *core, const job_t *job, uint64_t key,
                     const ProtobufCMessageDescriptor *type)
{
    const recent_task_t *entry = recent_find(core, job, key);

    return entry && entry->item_size
               ? wire_decode_as(&core->batch->arena, type, recent_item(entry), entry->item_size)
               : NULL;
}

void recent_message_forget(core_t *core, job_t *job, uint64_t key)
{
    recent_task_t *entry = recent_find(core, job, key);

    if (entry)
        task_free(core, job, entry);
}

void recent_add(core_t *core, job_t *job, uint32_t first, const Pb__Items *items,
                const Pb__Parents *parents)
{
    size_t offset = 0, parents_seen = 0;

    if (items->n_in_blob || (!parents && items->n_sizes > UNRELATED_TASKS_LIMIT))
        return;
    for (uint32_t i = 0; i < items->n_sizes; i++) {
        recent_task_t head = {.job = job->row.id,
                              .task = first + i,
                              .item_size = items->sizes[i],
                              .parent_count =
                                  parents && i < parents->n_counts ? parents->counts[i] : 0};

        task_add(core, job, head, head.item_size ? items->data.data + offset : NULL,
                 head.parent_count ? parents->tasks + parents_seen : NULL);
        offset += head.item_size;
        parents_seen += head.parent_count;
    }
}

/* Gives 0 if some of it is elsewhere. */
static size_t outcome_weight(const outcome_t *outcome)
{
    size_t weight = sizeof *outcome;

    for (int s = 0; s < STREAM_COUNT; s++) {
        const stream_t *stream = &outcome->streams[s];

        if (stream->size && (!stream->data || s == PB__STREAM__FILES))
            return 0;
        weight += stream->size;
    }
    return weight;
}

static outcome_t *outcome_copy(const outcome_t *outcome, size_t weight)
{
    outcome_t *copy = mem_resize(NULL, weight);
    uint8_t *bytes = (uint8_t *)(copy + 1);

    *copy = *outcome;
    for (stream_t *stream = copy->streams; stream < copy->streams + STREAM_COUNT; stream++) {
        stream->data = stream->size ? memcpy(bytes, stream->data, stream->size) : NULL;
        bytes += stream->size;
    }
    return copy;
}

void recent_on_outcome(core_t *core, job_t *job, uint32_t worker, const outcome_t *outcome)
{
    recent_t *self = &core->recent;
    recent_task_t *task = recent_find(core, job, outcome->task);
    size_t weight = task ? outcome_weight(outcome) : 0;

    self->has_news |= self->specs > 0; /* one of those jobs may take the slot */
    if (!task)
        return;
    if (!weight || task->result || !job->options->ephemeral ||
        outcome->reason != PB__REASON__SUCCEEDED || outcome->attempt != 1) {
        task_free(core, job, task);
        return;
    }
    task->result = outcome_copy(outcome, weight);
    task->result->worker = worker;
    task->result->ended = outcome_ended_at(outcome, core->now.wall);
    weight_add(core, job, task, weight);
    TAILQ_INSERT_TAIL(&self->results, task, by_age);
    self->results_weight += task->weight;
    self->has_news = true;
    while (self->results_weight > RESULTS_WEIGHT_LIMIT && (task = TAILQ_FIRST(&self->results)))
        task_free(core, job_find(core, task->job), task);
}

static void entries_forget(core_t *core, job_t *job, uint64_t first, uint64_t last)
{
    recent_task_t probe = {.job = job->row.id, .task = first}, *task;

    while (job->recent_weight && (task = RB_NFIND(recent_tree, &core->recent.tasks, &probe)) &&
           task->job == probe.job && task->task <= last)
        task_free(core, job, task);
}

void recent_forget(core_t *core, job_t *job, range_t tasks)
{
    entries_forget(core, job, tasks.first, tasks.last);
}

void recent_forget_job(core_t *core, job_t *job)
{
    entries_forget(core, job, 0, UINT64_MAX);
}
