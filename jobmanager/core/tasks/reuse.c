/* None of this is stored: after a crash the blocked tasks are simply looked up again. */
#include "jobmanager/core/tasks/reuse.h"
#include "jobmanager/core/state/apply.h"
#include "jobmanager/core/state/extras.h"
#include "jobmanager/core/state/held.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/outbox.h"
#include "jobmanager/core/tasks/outcome_rows.h"
#include "jobmanager/core/tasks/spans.h"

#include <stdlib.h>
#include <string.h>

#define LOOKUP_TASKS 2048 /* every other commit waits behind a lookup */
#define NAMESAKES_TRIED 64

bool reuse_lets_run(job_t *job, range_t *run)
{
    const range_t *missed = ranges_from(&job->extras->reuse.missed, run->first);

    if (missed && missed->first <= run->first) {
        run->last = MIN(run->last, missed->last);
        return true;
    }
    run->last = missed ? MIN(run->last, missed->first - 1) : run->last;
    ranges_add(&job_extras(job)->reuse.ready, run->first, run->last);
    return false;
}

/* Takes the first of those that are ready and still blocked, as far as they are on one attempt. */
static void tasks_choose(job_t *job, lookup_t *lookup)
{
    ranges_t *ready = &job_extras(job)->reuse.ready, chosen = {0};
    uint32_t count = 0;

    while (ready->count && count < LOOKUP_TASKS) {
        range_t run = ready->at[0];
        const span_t *span = span_from(job, run.first);
        bool within = span && span->row.first <= run.first;

        run.last = span ? MIN(run.last, within ? span->row.last : span->row.first - 1) : run.last;
        if (within && span->row.state == SPAN_BLOCKED) {
            if (count && span->row.attempt != lookup->attempt)
                break;
            run.last = MIN(run.last, run.first + (LOOKUP_TASKS - count - 1));
            lookup->attempt = span->row.attempt;
            count += run.last - run.first + 1;
            ranges_add(&chosen, run.first, run.last);
        }
        ranges_remove(ready, run.first, run.last);
    }
    lookup->tasks = (ranges_t){arena_copy(lookup->arena, chosen.at, chosen.count * sizeof(range_t)),
                               chosen.count, chosen.count};
    free(chosen.at);
}

static uint64_t previous_find(job_t *job)
{
    job_t *other = job;

    for (int i = 0; i < NAMESAKES_TRIED && (other = RB_PREV(job_names, NULL, other)); i++) {
        if (other->owner != job->owner || strcmp(other->options->name, job->options->name) != 0)
            break;
        if (other->options->reuse && !other->options->preview && other->row.succeeded)
            return other->row.id;
    }
    return 0;
}

/* A retry adds to the results of a job that lacks some, and runs all tasks that run together. */
static const uint32_t *totals_list(core_t *core, const Pb__JobOptions *options)
{
    size_t count = wire_prerequisite_count(options);
    uint32_t *totals = arena_alloc(outbox_arena(core), count * sizeof *totals);

    for (size_t i = 0; i < count; i++) {
        bool is_whole = !wire_after_task(options, i);
        const job_t *upstream = job_find(core, wire_prerequisite(options, i));

        totals[i] = !upstream || ((is_whole || job_runs_together(upstream)) &&
                                  upstream->row.succeeded != upstream->row.total)
                        ? UNSETTLED
                        : upstream->row.total;
    }
    return totals;
}

void reuse_review(core_t *core, job_t *job)
{
    const job_row_t *row = &job->row;

    if (!job->extras->reuse.ready.count || job->extras->reuse.asking || row->held || row->staged ||
        row->stop || row->reopening || job_awaits_prerequisites(job) || core->disk != DISK_FINE)
        return;

    lookup_t lookup = {outbox_arena(core), row->id, job->owner,
                       .before = job->extras->reuse.prerequisites};

    tasks_choose(job, &lookup);
    if (lookup.tasks.count == 0)
        return;
    lookup.previous = previous_find(job);
    lookup.totals = totals_list(core, job->options);
    lookup.children = outbox_ranges(
        core, &job->extras->children,
        (range_t){lookup.tasks.at[0].first, lookup.tasks.at[lookup.tasks.count - 1].last});
    job_extras(job)->reuse.asking = true;
    job_extras(job)->reuse.outdated = false;
    core_record(core, (record_t){.kind = RECORD_LOOKUP,
                                 .lookup = arena_copy(lookup.arena, &lookup, sizeof lookup)});
}

/* The next of these tasks that still wait as they did when they were asked about. */
static bool blocked_next(job_t *job, uint32_t attempt, range_t *within, span_row_t *part)
{
    while (span_next_part(job, within, part))
        if (part->state == SPAN_BLOCKED && part->attempt == attempt)
            return true;
    return false;
}

static void children_forget(core_t *core, job_t *job, const span_row_t *part)
{
    child_t *child;

    while (!job_keeps_lineage(core, job) && (child = child_from(job, part->first)) &&
           child->task <= part->last)
        child_free(job, child);
}

static void results_take(core_t *core, job_t *job, const lookup_t *lookup)
{
    const Pb__Outcomes *outcomes = wire_copy(outbox_arena(core), lookup->taken);
    bool *accepted = arena_alloc(outbox_arena(core), outcomes->n_tasks);
    ranges_t tasks = {0};
    span_row_t part;

    for (size_t i = 0; i < outcomes->n_tasks; i++) {
        range_t task = {outcomes->tasks[i], outcomes->tasks[i]};

        if ((accepted[i] = blocked_next(job, lookup->attempt, &task, &part)))
            ranges_add(&tasks, part.first, part.last);
    }
    outcomes_record(core, job, 0, outcomes, accepted, NULL);
    for (size_t i = 0; i < tasks.count; i++) {
        while (blocked_next(job, lookup->attempt, &tasks.at[i], &part)) {
            job_row_t row = job->row;

            row.reused += span_size(&part);
            row.started_at = row.started_at ?: core->now.wall;
            job_record(core, job, row);
            children_forget(core, job, &part);
            tasks_succeed(core, job, part);
        }
    }
    free(tasks.at);
}

void reuse_on_answer(core_t *core, job_t *job, const lookup_t *lookup)
{
    struct job_reuse *reuse = &job_extras(job)->reuse;
    span_row_t part;

    reuse->asking = false;
    job_touch(core, job);
    if (reuse->outdated)
        return;
    reuse->prerequisites = lookup->after;
    if (lookup->taken->n_tasks)
        results_take(core, job, lookup);
    for (size_t i = 0; i < lookup->tasks.count; i++) {
        range_t asked = lookup->tasks.at[i];
        range_t answered = {asked.first, MIN(asked.last, lookup->through)};

        if (asked.last > lookup->through)
            ranges_add(&reuse->ready, MAX(asked.first, lookup->through + 1), asked.last);
        while (blocked_next(job, lookup->attempt, &answered, &part)) {
            ranges_remove(&reuse->ready, part.first, part.last);
            if (job->options->preview)
                tasks_skip(core, job, part);
            else
                ranges_add(&reuse->missed, part.first, part.last);
        }
    }
}

void reuse_restart(job_t *job)
{
    if (!job->options->reuse)
        return;

    struct job_reuse *reuse = &job_extras(job)->reuse;

    reuse->ready.count = 0;
    reuse->prerequisites = (prerequisites_read_t){0};
    reuse->outdated = true;
    job->recheck_blocked = true;
}

void reuse_distrust(core_t *core, job_t *job)
{
    span_t *span;

    if (!job || !job->options->reuse)
        return;
    reuse_restart(job);
    job_touch(core, job);
    RB_FOREACH (span, span_tree, &job->spans)
        if (span->row.state != SPAN_BLOCKED)
            core_record(core, (record_t){.kind = RECORD_INPUTS_GONE,
                                         .tasks = {job->row.id, span->row.first, span->row.last}});
}

void reuse_on_task_request(core_t *core, const job_t *job, const Pb__Message *message)
{
    Pb__Message__BodyCase kind = message->body_case;
    uint32_t task = message->ticket->task;

    if (job->options->reuse &&
        (kind == PB__MESSAGE__BODY_APPEND || kind == PB__MESSAGE__BODY_SEND ||
         kind == PB__MESSAGE__BODY_RECEIVE))
        core_record(core,
                    (record_t){.kind = RECORD_INPUTS_GONE, .tasks = {job->row.id, task, task}});
}

void reuse_distrust_consumers(core_t *core, job_t *job)
{
    if (job->has_parents)
        reuse_distrust(core, job);
    for (size_t i = 0; i < job->extras->dependants.count; i++)
        reuse_distrust(core, job_find(core, job->extras->dependants.at[i]));
}
