/* A lost result that a client may ask for is made again at once, and another when a task asks for
 * it. So a task that has its input already is not disturbed. */
#include "jobmanager/core/tasks/held/held_losses.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/outbox.h"
#include "jobmanager/core/tasks/held/held_copies.h"
#include "jobmanager/core/tasks/held/held_rows.h"
#include "jobmanager/core/tasks/held/lineage.h"
#include "jobmanager/core/tasks/spans.h"

#include <stdlib.h>

static void task_remake(core_t *core, const held_t *lost)
{
    job_t *job = lost->job;
    uint32_t task = lost->row.task;

    HELD_OF_TASK (held, job, task)
        if (!held_is_copied(held))
            held_discard(core, held, HELD_REMAKING);

    span_row_t span = lineage_reopen(core, job, (range_t){task, task}, lost->row.made_by);

    if (!job->row.stop && lost->row.losses <= LOSSES_LIMIT)
        return;
    held_fail(core, job, span,
              job->row.stop ? "its job was stopped" : "so was each one that was made after it");
    tasks_fail(core, job, span);
    job->end_told = false; /* some dependants may be waiting for the copy */
}

void held_hurry_for_key(core_t *core, held_t *held, const curve_key_t *key)
{
    ranges_t task = {&(range_t){held->row.task, held->row.task}, 1, 1};

    if (held_is_copied(held))
        return;
    held->hurried = true;
    if (held->row.state == HELD_AT_WORKER) {
        copy_order_if_urgent(core, held);
        return;
    }
    if (held->row.state == HELD_ABSENT)
        task_remake(core, held);
    if (key)
        lineage_take_back(core, held->job, &task, key,
                          held->row.state == HELD_FAILED ? CONSUMERS_NEEDING : CONSUMERS_DIRECT);
}

void held_hurry(core_t *core, held_t *held, const worker_t *asker)
{
    held_hurry_for_key(core, held, asker ? &asker->row.key : NULL);
}

void held_on_missing(core_t *core, held_t *held)
{
    if (held_is_copied(held)) {
        core_record(core, (record_t){.kind = RECORD_HELD_GONE, .held = held->row});
        return;
    }
    if (held->row.state != HELD_AT_WORKER)
        return;
    outbox_notice(core, true, "worker %s has lost the result of task %u of job %lu",
                  worker_find(core, held->row.worker)->row.name, held->row.task, held->row.job);
    held_discard(core, held, HELD_ABSENT);

    held_row_t row = held->row;

    row.losses++;
    held_record(core, row);
    if (!held->row.unwanted || held->hurried)
        task_remake(core, held);
}

void held_on_worker_gone(core_t *core, worker_t *worker)
{
    while (!LIST_EMPTY(&worker->held_results))
        held_on_missing(core, LIST_FIRST(&worker->held_results));
}

static void lacking_add(job_t *job, range_t range, ranges_t *remade, ranges_t *unready)
{
    for (span_t *span = span_from(job, range.first); span && span->row.first <= range.last;
         span = RB_NEXT(span_tree, &job->spans, span))
        ranges_add(unready, MAX(span->row.first, range.first), MIN(span->row.last, range.last));
    for (const held_t *held = job->extras->held.uncopied ? held_from(job, range.first) : NULL;
         held && held->row.task <= range.last; held = held_next(held))
        if (held->row.state == HELD_REMAKING || held->row.state == HELD_FAILED)
            ranges_add(held->row.state == HELD_FAILED ? unready : remade, held->row.task,
                       held->row.task);
}

bool held_results_lack(core_t *core, job_t *job, const ranges_t *tasks, const curve_key_t *key)
{
    ranges_t remade = {0}, unready = {0};

    for (size_t i = 0; i < tasks->count; i++)
        lacking_add(job, tasks->at[i], &remade, &unready);
    lineage_take_back(core, job, &remade, key, CONSUMERS_DIRECT);

    bool lack = lineage_take_back(core, job, &unready, key, CONSUMERS_NEEDING) || remade.count;

    free(remade.at);
    free(unready.at);
    return lack;
}

bool held_run_is_copied(core_t *core, job_t *job, range_t *run)
{
    uint32_t first_lacking = 0;

    for (held_t *held = job->extras->held.uncopied ? held_from(job, run->first) : NULL;
         held && held->row.task <= run->last; held = held_next(held)) {
        if (held_is_copied(held) || held->row.state == HELD_FAILED)
            continue;
        first_lacking = first_lacking ?: held->row.task;
        held_hurry_for_key(core, held, NULL);
    }
    if (first_lacking)
        run->last = MAX(first_lacking - 1, run->first);
    return first_lacking != run->first;
}
