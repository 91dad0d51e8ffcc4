/* What waits for what. A job waits as a whole behind its prerequisites (after, after_end). Single
 * tasks wait in blocked spans: for the same task of other jobs (after_each), and for parents in
 * their own. What waits for a task that ended without success is skipped. */
#include "jobmanager/core/tasks/dependencies.h"
#include "jobmanager/core/state/apply.h"
#include "jobmanager/core/state/extras.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/outbox.h"
#include "jobmanager/core/tasks/held/held_losses.h"
#include "jobmanager/core/tasks/job_stop.h"
#include "jobmanager/core/tasks/large_inputs.h"
#include "jobmanager/core/tasks/outcome_rows.h"
#include "jobmanager/core/tasks/reuse.h"
#include "jobmanager/core/tasks/spans.h"

#include <stdlib.h>

typedef enum {
    DEPENDENCY_MET,
    DEPENDENCY_PENDING,
    DEPENDENCY_FAILED, /* the worst wins */
} dependency_t;

/* Whether `run.first` of that job has succeeded; cuts the run to the tasks that are alike. */
static dependency_t run_status(job_t *job, range_t *run)
{
    if (!job || job->row.stop == STOP_BROKEN)
        return DEPENDENCY_FAILED;
    if (run->first >= job->row.cursor)
        return job->row.ended_at ? DEPENDENCY_FAILED : DEPENDENCY_PENDING;

    const span_t *span = span_from(job, run->first);
    const range_t *bad[] = {ranges_from(&job->extras->failed_or_cancelled, run->first),
                            ranges_from(&job->extras->skipped, run->first)};

    run->last = MIN(run->last, job->row.cursor - 1);
    if (span && span->row.first <= run->first) {
        run->last = MIN(run->last, span->row.last);
        return DEPENDENCY_PENDING;
    }
    run->last = span ? MIN(run->last, span->row.first - 1) : run->last;
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        if (bad[i] && bad[i]->first <= run->first) {
            run->last = MIN(run->last, bad[i]->last);
            return DEPENDENCY_FAILED;
        }
        run->last = bad[i] ? MIN(run->last, bad[i]->first - 1) : run->last;
    }
    return DEPENDENCY_MET;
}

/* A preview waits for no real work. */
static dependency_t previewed(const job_t *job, const job_t *upstream, dependency_t status)
{
    return status == DEPENDENCY_PENDING && job->options->preview && !upstream->options->preview
               ? DEPENDENCY_FAILED
               : status;
}

/* A task that cannot be taken back waits until its input cannot be lost. */
static dependency_t input_status(core_t *core, const job_t *job, job_t *upstream, range_t *run)
{
    dependency_t status = previewed(job, upstream, run_status(upstream, run));

    return status != DEPENDENCY_MET || job_may_repeat_tasks(job) ||
                   held_run_is_copied(core, upstream, run)
               ? status
               : DEPENDENCY_PENDING;
}

static dependency_t parents_status(job_t *job, child_t *child)
{
    dependency_t status = DEPENDENCY_MET;

    if (child->watched)
        RB_REMOVE(child_watches, &job_extras(job)->watches, child);
    child->watched = 0;
    while (child->next < child->count) {
        uint32_t parent = child->parents[child->next];

        if ((status = run_status(job, &(range_t){parent, parent})) != DEPENDENCY_MET)
            break;
        child->next++;
    }
    if (status == DEPENDENCY_PENDING) {
        child->watched = child->parents[child->next];
        RB_INSERT(child_watches, &job_extras(job)->watches, child);
    }
    return status;
}

/* The status of all that the run's first task waits for; cuts the run to the tasks that share it.
 */
static dependency_t blocked_status(core_t *core, job_t *job, range_t *run)
{
    const Pb__JobOptions *options = job->options;
    child_t *child = child_from(job, run->first);
    dependency_t status = DEPENDENCY_MET;

    if (child && child->task == run->first) {
        run->last = run->first;
        status = parents_status(job, child);
    } else if (child) {
        run->last = MIN(run->last, child->task - 1);
    }
    for (size_t i = 0; i < options->n_after_each; i++) {
        dependency_t upstream =
            input_status(core, job, job_find(core, options->after_each[i]), run);

        status = MAX(status, upstream);
    }
    if (status == DEPENDENCY_MET && options->reuse && !reuse_lets_run(job, run))
        return DEPENDENCY_PENDING;
    if (status == DEPENDENCY_MET)
        large_inputs_note(core, job, *run, child && child->task == run->first ? child : NULL);
    if (child && child->task == run->first && status == DEPENDENCY_MET &&
        !job_keeps_lineage(core, job))
        child_free(job, child);
    return status;
}

/* Only what has never run is skipped. */
static void tasks_give_up(core_t *core, job_t *job, span_row_t part)
{
    if (part.attempt == 1) {
        tasks_skip(core, job, part);
        return;
    }
    if (!task_is_remade(job, part.first))
        outcomes_explain(core, job, &part, PB__REASON__WORKER_LOST,
                         "a result that it needs was lost, and could not be made again");
    tasks_fail(core, job, part);
}

static void runs_settle(core_t *core, job_t *job, const ranges_t *runs, bool skip)
{
    span_row_t part;

    for (size_t i = 0; i < runs->count; i++)
        for (range_t run = runs->at[i]; span_next_part(job, &run, &part);)
            (skip ? tasks_give_up : tasks_requeue)(core, job, part);
}

/* Releases or skips what it can of the blocked tasks among these, in as few runs as there are. */
static void blocked_reconsider(core_t *core, job_t *job, const ranges_t *tasks)
{
    ranges_t released = {0}, skipped = {0};

    for (size_t i = 0; i < tasks->count && job->blocked; i++) {
        const span_t *span;

        for (range_t rest = tasks->at[i]; rest.first <= rest.last &&
                                          (span = span_from(job, rest.first)) &&
                                          span->row.first <= rest.last;) {
            range_t run = {MAX(rest.first, span->row.first), MIN(rest.last, span->row.last)};
            dependency_t status = span->row.state == SPAN_BLOCKED ? blocked_status(core, job, &run)
                                                                  : DEPENDENCY_PENDING;

            if (status != DEPENDENCY_PENDING)
                ranges_add(status == DEPENDENCY_FAILED ? &skipped : &released, run.first, run.last);
            rest.first = run.last + 1;
        }
    }
    runs_settle(core, job, &released, false);
    runs_settle(core, job, &skipped, true);
    free(released.at);
    free(skipped.at);
}

static void range_reconsider(core_t *core, job_t *job, range_t range)
{
    blocked_reconsider(core, job, &(ranges_t){&range, 1, 1});
}

void dependencies_on_tasks(core_t *core, job_t *job, uint32_t first, const Pb__Parents *parents)
{
    const uint32_t *next = parents ? parents->tasks : NULL;

    if (first > job->row.total ||
        !((parents && parents->n_tasks) || job->options->n_after_each || job->options->reuse))
        return;
    cursor_advance(core, job, first - 1, SPAN_WAITING);
    cursor_advance(core, job, job->row.total, SPAN_BLOCKED);
    for (uint32_t i = 0; next && i < parents->n_counts; next += parents->counts[i++])
        if (parents->counts[i])
            extra_record(core, job,
                         (record_t){.kind = RECORD_PARENTS,
                                    .parents = {job->row.id, first + i, parents->counts[i], next}});
    range_reconsider(core, job, (range_t){first, job->row.total});
}

void dependencies_on_lookup(core_t *core, const lookup_t *lookup)
{
    job_t *job = job_find(core, lookup->job);

    if (!job)
        return;
    reuse_on_answer(core, job, lookup);
    blocked_reconsider(core, job, &job->extras->reuse.missed);
    job_extras(job)->reuse.missed.count = 0;
}

static int task_order(const void *a, const void *b)
{
    uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;

    return (left > right) - (left < right);
}

static void children_reconsider(core_t *core, job_t *job, const ranges_t *ended)
{
    VECTOR(uint32_t) watchers = {0};
    ranges_t children = {0};

    for (size_t i = 0; i < ended->count; i++)
        for (child_t *child = RB_NFIND(child_watches, &job_extras(job)->watches,
                                       &(child_t){.watched = ended->at[i].first});
             child && child->watched <= ended->at[i].last;
             child = RB_NEXT(child_watches, NULL, child))
            VECTOR_PUSH(watchers, child->task);
    if (watchers.count)
        qsort(watchers.at, watchers.count, sizeof *watchers.at, task_order);
    for (size_t i = 0; i < watchers.count; i++)
        ranges_add(&children, watchers.at[i], watchers.at[i]);
    blocked_reconsider(core, job, &children);
    free(children.at);
    free(watchers.at);
}

/* Skipping ends more tasks, which may have children in turn. */
static void endings_spread(core_t *core, job_t *job)
{
    while (job->extras->just_ended.count) {
        ranges_t ended = job->extras->just_ended;

        job_extras(job)->just_ended = (ranges_t){0};
        children_reconsider(core, job, &ended);
        for (size_t i = 0; i < job->extras->dependants.count; i++) {
            job_t *dependant = job_find(core, job->extras->dependants.at[i]);

            if (dependant && dependant->blocked)
                blocked_reconsider(core, dependant, &ended);
            if (dependant && dependant->options->n_after_tasks &&
                job_awaits_prerequisites(dependant))
                job_touch(core, dependant);
        }
        free(ended.at);
    }
}

static void job_skip(core_t *core, job_t *job)
{
    span_row_t part;

    cursor_advance(core, job, job->row.total, SPAN_WAITING);
    for (range_t all = {1, job->row.total}; span_next_part(job, &all, &part);)
        if (!span_is_leased(&part))
            tasks_give_up(core, job, part);
}

static bool job_has_run(const job_t *job)
{
    return job->row.ended_at || (job->copying && job_ended_tasks(job) == job->row.total);
}

/* Other results may have been made from it, so the job cannot do without it. */
static bool has_lost_a_result(const job_t *job)
{
    for (const held_t *held = held_from(job, 1); held; held = held_next(held))
        if (held->row.state == HELD_FAILED)
            return true;
    return false;
}

bool job_finishes(const job_t *job)
{
    const job_row_t *row = &job->row;

    return !row->stop && row->succeeded + row->cancelled == row->total &&
           (!row->cancelled || (row->succeeded && !has_lost_a_result(job)));
}

static dependency_t whole_job_status(core_t *core, const job_t *job, job_t *upstream,
                                     bool must_succeed)
{
    if (!upstream)
        return must_succeed ? DEPENDENCY_FAILED : DEPENDENCY_MET;
    if (!must_succeed && !job->options->after_end_files)
        return upstream->row.ended_at ? DEPENDENCY_MET : DEPENDENCY_PENDING;
    if (!job_has_run(upstream))
        return DEPENDENCY_PENDING;
    if (must_succeed && !job_finishes(upstream))
        return DEPENDENCY_FAILED;

    range_t all = {1, JOB_TASKS_LIMIT};

    return job_may_repeat_tasks(job) ||
                   (held_run_is_copied(core, upstream, &all) && all.last == JOB_TASKS_LIMIT)
               ? DEPENDENCY_MET
               : DEPENDENCY_PENDING;
}

static dependency_t prerequisite_status(core_t *core, const job_t *job, size_t prerequisite)
{
    const Pb__JobOptions *options = job->options;
    bool must_succeed = prerequisite < options->n_after;
    uint32_t task = wire_after_task(options, prerequisite);
    job_t *upstream = job_find(core, wire_prerequisite(options, prerequisite));

    return task ? input_status(core, job, upstream, &(range_t){task, task})
                : previewed(job, upstream, whole_job_status(core, job, upstream, must_succeed));
}

static void prerequisites_review(core_t *core, job_t *job)
{
    const Pb__JobOptions *options = job->options;
    job_row_t row = job->row;

    for (; job->extras->prerequisites_passed < wire_prerequisite_count(options);
         job_extras(job)->prerequisites_passed++) {
        dependency_t status = prerequisite_status(core, job, job->extras->prerequisites_passed);

        if (status == DEPENDENCY_PENDING)
            return;
        if (status == DEPENDENCY_FAILED) {
            job_skip(core, job);
            if (job->row.total == 0 && !job->row.staged)
                job_stop(core, job, STOP_FEEDER);
            return;
        }
    }
    row.released = true;
    job_record(core, job, row);
    if (job_has_common_inputs(core, job)) { /* tasks get their homes as they are unblocked */
        cursor_advance(core, job, row.total, SPAN_BLOCKED);
        job->recheck_blocked = true;
    }
}

void dependencies_review(core_t *core, job_t *job)
{
    if (job_awaits_prerequisites(job) && !job->row.stop)
        prerequisites_review(core, job);
    if (job->recheck_blocked && job->blocked)
        range_reconsider(core, job, (range_t){1, job->row.total});
    job->recheck_blocked = false;
    endings_spread(core, job);
    reuse_review(core, job);
}

void dependants_wake(core_t *core, const job_t *job)
{
    for (size_t i = 0; i < job->extras->dependants.count; i++) {
        job_t *dependant = job_find(core, job->extras->dependants.at[i]);

        if (dependant) {
            dependant->recheck_blocked = true;
            job_touch(core, dependant);
        }
    }
}

void dependencies_tell(core_t *core, job_t *job)
{
    bool ended = job_has_run(job);

    endings_spread(core, job);
    if (ended && !job->end_told)
        dependants_wake(core, job);
    job->end_told = ended;
}

job_t *dependant_unended(core_t *core, const job_t *job)
{
    for (size_t i = 0; i < job->extras->dependants.count; i++) {
        job_t *dependant = job_find(core, job->extras->dependants.at[i]);

        if (dependant && !dependant->row.ended_at && !dependant->row.stop &&
            (dependant->options->n_after + dependant->options->n_after_each > 0 ||
             dependant->options->after_end_files))
            return dependant;
    }
    return NULL;
}

void fed_job_release(core_t *core, const job_t *feeder)
{
    job_t *fed = job_find(core, feeder->options->feeds);

    if (fed && (fed->row.open || fed->row.cut_off) && job_succeeded(feeder)) {
        job_row_t row = fed->row;

        row.open = row.cut_off = false;
        job_record(core, fed, row);
    } else if (fed && fed->row.open) {
        job_stop(core, fed, STOP_FEEDER);
    }
}
