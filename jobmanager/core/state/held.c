#include "jobmanager/core/state/held.h"
#include "jobmanager/core/state/extras.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/sources.h"

#include <stdlib.h>

static int held_compare(const held_t *a, const held_t *b)
{
    return ORDER(a->row.task, b->row.task) ?: ORDER(a->row.stream, b->row.stream);
}

RB_PROTOTYPE(held_tree, held, in_job, )
#ifndef __clang_analyzer__
RB_GENERATE(held_tree, held, in_job, held_compare)
#endif

static held_t *held_at_or_after(const job_t *job, uint32_t task, Pb__Stream stream)
{
    held_t probe;

    probe.row.task = task;
    probe.row.stream = stream;
    return RB_NFIND(held_tree, (struct held_tree *)&job->extras->held.all, &probe);
}

held_t *held_find(const job_t *job, uint32_t task, Pb__Stream stream)
{
    held_t *held = held_at_or_after(job, task, stream);

    return held && held->row.task == task && held->row.stream == stream ? held : NULL;
}

held_t *held_from(const job_t *job, uint32_t task)
{
    return held_at_or_after(job, task, PB__STREAM__STDOUT);
}

held_t *held_next(const held_t *held)
{
    return RB_NEXT(held_tree, NULL, (held_t *)held);
}

held_t *held_of(const job_t *job, uint32_t task)
{
    held_t *held = held_from(job, task);

    return held && held->row.task == task ? held : NULL;
}

worker_t *held_holder(const core_t *core, const held_t *held)
{
    return held->row.made_by == held->row.attempt ? worker_find(core, held->row.worker) : NULL;
}

held_t *held_uncopied(const job_t *job, uint32_t task)
{
    HELD_OF_TASK (held, job, task)
        if (!held_is_copied(held))
            return held;
    return NULL;
}

bool job_keeps_lineage(const core_t *core, const job_t *job)
{
    const Pb__JobOptions *options = job->options;

    return job->extras->held.uncopied ||
           (core->held.uncopied && options->n_after + options->n_after_each + options->n_after_end);
}

static bool task_is_hidden(const job_t *job, uint32_t task)
{
    HELD_OF_TASK (held, job, task)
        if (held_is_hidden(held))
            return true;
    return false;
}

static void held_count(core_t *core, const held_t *held, int sign)
{
    struct job_held *counts = &job_extras(held->job)->held;
    uint32_t uncopied = held_is_copied(held) ? 0 : (uint32_t)sign;

    core->held.uncopied += uncopied;
    counts->uncopied += uncopied;
    if (held->row.state == HELD_AT_WORKER && !held->row.unwanted)
        counts->to_copy += (uint32_t)sign;
    counts->changes++;
}

/* It keeps its place among the uncopied for as long as it is one. */
static void held_set(core_t *core, held_t *held, const held_row_t *row)
{
    bool was_at_worker = held->row.state == HELD_AT_WORKER;

    if (held->row.worker)
        LIST_REMOVE(held, in_worker);
    if (row->worker)
        LIST_INSERT_HEAD(&worker_find(core, row->worker)->held_results, held, in_worker);
    if (was_at_worker && row->state != HELD_AT_WORKER)
        TAILQ_REMOVE(&core->held.at_workers, held, in_uncopied);
    if (!was_at_worker && row->state == HELD_AT_WORKER) {
        TAILQ_INSERT_TAIL(&core->held.at_workers, held, in_uncopied);
        held->made_at = core->now.steady;
        held->ordered = PB__HOLD__ACTION__KEEP;
    }
    held_count(core, held, -1);
    held->row = *row;
    held_count(core, held, 1);
}

/* One that is copied and has no worker is on no list, and in no count. */
static held_row_t row_blank(const held_row_t *of)
{
    return (held_row_t){of->job, of->task, of->stream, .state = HELD_COPIED};
}

static void held_free(core_t *core, held_t *held)
{
    held_row_t blank = row_blank(&held->row);

    held_set(core, held, &blank);
    RB_REMOVE(held_tree, &job_extras(held->job)->held.all, held);
    free(held);
}

void held_apply(core_t *core, const record_t *record)
{
    const held_row_t *row = &record->held;
    job_t *job = job_find(core, row->job);
    held_t *held = held_find(job, row->task, row->stream);

    job_extras(job)->held.hidden -= task_is_hidden(job, row->task);
    if (!held) {
        held = mem_copy(&(held_t){row_blank(row), .job = job}, sizeof *held);
        RB_INSERT(held_tree, &job_extras(job)->held.all, held);
    }
    sources_on_held_change(core, job, row);
    if (record->kind == RECORD_HELD_GONE)
        held_free(core, held);
    else
        held_set(core, held, row);
    job_extras(job)->held.hidden += task_is_hidden(job, row->task);
}

void held_free_all(core_t *core, job_t *job)
{
    for (held_t *held; (held = held_from(job, 1));)
        held_free(core, held);
}
