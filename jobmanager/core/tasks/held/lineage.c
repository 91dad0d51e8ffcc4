#include "jobmanager/core/tasks/held/lineage.h"
#include "jobmanager/core/state/extras.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/outbox.h"
#include "jobmanager/core/state/task_sizes.h"
#include "jobmanager/core/tasks/held/held_rows.h"
#include "jobmanager/core/tasks/job_stop.h"
#include "jobmanager/core/tasks/outcome_rows.h"
#include "jobmanager/core/tasks/reuse.h"
#include "jobmanager/core/tasks/spans.h"

#include <stdlib.h>
#include <string.h>

#define INPUT_LOST "a result that it needs was lost, and is made again"
#define INPUT_CHANGED "a result that it used was lost, and came out differently the next time"

static void children_rewind(job_t *job, range_t tasks)
{
    for (child_t *child = child_from(job, tasks.first); child && child->task <= tasks.last;
         child = RB_NEXT(child_tasks, NULL, child))
        child->next = 0;
    job->recheck_blocked = true;
    reuse_restart(job);
}

span_row_t lineage_reopen(core_t *core, job_t *job, range_t tasks, uint32_t last_attempt)
{
    span_row_t span = {job->row.id, tasks.first, tasks.last, SPAN_BLOCKED,
                       .attempt = last_attempt + 1 + job->options->speculate};
    job_row_t row = job->row;

    row.succeeded -= span_size(&span);
    row.delivered_at = 0;
    if (row.ended_at && !row.stop)
        row.started_at = row.ended_at = 0;
    core_record(core, (record_t){.kind = RECORD_SPAN, .span = span});
    job_record(core, job, row);
    children_rewind(job, tasks);
    task_sizes_recover(job);
    return span;
}

/* A lease ends at once, so that nothing which its attempt reports counts. */
static void span_block(core_t *core, job_t *job, span_row_t part, const char *why)
{
    if (span_is_leased(&part)) {
        lease_tell_cancel(core, &part);
        outcomes_explain(core, job, &part, PB__REASON__EVICTED, why);
        span_next_attempt(&part);
        wake_scheduler(core, (wakeup_t){.reason = WAKE_WORKER_CHANGED,
                                        .worker = worker_find(core, part.worker)});
    }
    if (part.state == SPAN_CANCELLING) {
        tasks_cancel(core, job, part);
        return;
    }
    tasks_block(core, job, part);
    children_rewind(job, (range_t){part.first, part.last});
}

static bool span_is_leased_to(const core_t *core, const span_row_t *span, const curve_key_t *key)
{
    return span_is_leased(span) &&
           memcmp(&worker_find(core, span->worker)->row.key, key, KEY_SIZE) == 0;
}

/* With no key, all that have not ended. */
static bool consumers_block(core_t *core, const consumers_t *consumers, const curve_key_t *key,
                            const char *why)
{
    job_t *job = consumers->job;
    bool any = false;

    for (size_t i = 0; i < consumers->tasks.count; i++) {
        span_row_t part;

        for (range_t rest = consumers->tasks.at[i]; span_next_part(job, &rest, &part);) {
            if (key && !span_is_leased_to(core, &part, key))
                continue;
            span_block(core, job, part, why);
            any = true;
        }
    }
    return any;
}

static void prerequisites_await(core_t *core, job_t *job)
{
    job_row_t row = job->row;

    row.released = false;
    job_extras(job)->prerequisites_passed = 0;
    reuse_restart(job);
    job_record(core, job, row);
}

bool lineage_take_back(core_t *core, job_t *job, const ranges_t *tasks, const curve_key_t *key,
                       consumers_reach_t reach)
{
    consumers_list_t list = consumers_find(core, job, tasks, reach);
    bool any = false;

    for (size_t i = 0; i < list.count; i++) {
        const consumers_t *consumers = &list.at[i];

        if (!consumers->job->leased || !job_may_repeat_tasks(consumers->job) ||
            !consumers_block(core, consumers, key, INPUT_LOST))
            continue;
        if (consumers->whole)
            prerequisites_await(core, consumers->job);
        any = true;
    }
    consumers_free(&list);
    return any;
}

/* Of a task with a result that is not copied, the rows say more exactly. */
static bool tasks_were_shown(const job_t *job, range_t tasks)
{
    const range_t *shown;

    for (;
         tasks.first <= tasks.last &&
         (shown = ranges_from(&job->extras->held.shown, tasks.first)) && shown->first <= tasks.last;
         tasks.first++) {
        tasks.first = MAX(tasks.first, shown->first);
        if (!held_uncopied(job, tasks.first))
            return true;
    }
    return false;
}

static bool consumers_may_redo(const consumers_t *consumers)
{
    job_t *job = consumers->job;
    ranges_t done = tasks_succeeded(job, &consumers->tasks);
    bool may = job_may_repeat_tasks(job) ? !done.count || !(job->row.stop || job->options->feeds)
                                         : !done.count && !job->row.started_at;

    for (size_t i = 0; may && i < done.count; i++)
        may = !tasks_were_shown(job, done.at[i]);
    for (const held_t *held = held_from(job, 1); may && held; held = held_next(held))
        may = !held->row.shown || !ranges_contain(&consumers->tasks, held->row.task);
    free(done.at);
    return may;
}

static void consumers_redo(core_t *core, const consumers_t *consumers)
{
    job_t *job = consumers->job;
    ranges_t done = tasks_succeeded(job, &consumers->tasks);
    uint32_t attempt = job->highest_success;

    for (const held_t *held = held_from(job, 1); held;) {
        held_row_t row = held->row;
        const span_t *span = span_holding(job, row.task);

        if (ranges_contain(&consumers->tasks, row.task)) {
            attempt = MAX(attempt, row.made_by);
            held_remove_task(core, job, row.task);
            if (span && row.state == HELD_REMAKING) /* which has kept its old outcome */
                outcomes_explain(core, job, &span->row, PB__REASON__EVICTED, INPUT_CHANGED);
        }
        held = held_from(job, row.task + 1);
    }
    consumers_block(core, consumers, NULL, INPUT_CHANGED);
    for (size_t i = 0; i < done.count; i++) {
        span_row_t span = lineage_reopen(core, job, done.at[i], attempt);

        span.attempt--;
        outcomes_explain(core, job, &span, PB__REASON__EVICTED, INPUT_CHANGED);
    }
    if (consumers->whole) {
        prerequisites_await(core, job);
        job_drop_from_workers(core, job); /* which keep a list of its inputs */
    }
    free(done.at);
}

bool lineage_redo(core_t *core, job_t *job, uint32_t task)
{
    consumers_list_t list =
        consumers_find(core, job, &(ranges_t){&(range_t){task, task}, 1, 1}, CONSUMERS_TRANSITIVE);
    bool may = true;

    HELD_OF_TASK (held, job, task)
        may &= !held->row.shown;
    for (size_t i = 0; may && i < list.count; i++)
        may = consumers_may_redo(&list.at[i]);
    for (size_t i = 0; may && i < list.count; i++)
        consumers_redo(core, &list.at[i]);
    consumers_free(&list);
    return may;
}

static void held_note_shown(core_t *core, const held_t *held)
{
    held_row_t row = held->row;

    if (row.shown || held_is_copied(held))
        return;
    row.shown = true;
    held_record(core, row);
}

void lineage_note_shown(core_t *core, job_t *job, const ranges_t *tasks, uint32_t streams,
                        uint32_t to_get)
{
    if (!(streams & ~(1U << PB__STREAM__NOTE)) || !job_keeps_lineage(core, job))
        return;
    for (size_t i = 0; i < tasks->count; i++) {
        range_t range = tasks->at[i];

        ranges_add(&job_extras(job)->held.shown, range.first, range.last);
        for (const held_t *held = held_from(job, range.first); held && held->row.task <= range.last;
             held = held_next(held))
            if (held->row.state != HELD_FAILED &&
                (held->row.others & streams || to_get >> held->row.stream & 1))
                held_note_shown(core, held);
    }
}

void lineage_on_start(core_t *core, job_t *job)
{
    if (job_keeps_lineage(core, job))
        job_extras(job)->held.shown =
            tasks_succeeded(job, &(ranges_t){&(range_t){1, JOB_TASKS_LIMIT}, 1, 1});
}

static void ids_add(ranges_t *set, const uint64_t *ids, size_t count)
{
    for (size_t i = 0; i < count; i++)
        ranges_add(set, (uint32_t)ids[i], (uint32_t)ids[i]);
}

static void upstream_add(ranges_t *set, const Pb__JobOptions *options)
{
    ids_add(set, options->after, options->n_after);
    ids_add(set, options->after_each, options->n_after_each);
    ids_add(set, options->after_end, options->after_end_files ? options->n_after_end : 0);
}

/* Latest first, so that each job is met once. */
void lineage_on_destroy(core_t *core, const job_t *job)
{
    ranges_t ids = {0};

    if (core->held.uncopied && (job->row.succeeded || job->extras->held.uncopied))
        upstream_add(&ids, job->options);
    while (ids.count) {
        uint32_t id = ids.at[ids.count - 1].last;
        const job_t *upstream = job_find(core, id);

        ranges_remove(&ids, id, id);
        if (!upstream)
            continue;
        upstream_add(&ids, upstream->options);
        for (const held_t *held = held_from(upstream, 1); held; held = held_next(held))
            held_note_shown(core, held);
    }
    free(ids.at);
}
