/* What waits for what. A job waits as a whole behind its prerequisites (after, after_end). Single
 * tasks wait in blocked spans: for the same task of other jobs (after_each), and for parents in
 * their own. What waits for a task that ended without success is skipped. */
#include "jobmanager/core/tasks.h"

#include <stdlib.h>

typedef enum {
    FATE_SUCCEEDED,
    FATE_OPEN,
    FATE_SETBACK, /* the worst wins */
} fate_t;

static bool upstream_check(core_t *core, const request_t *request, const uint64_t *ids,
                           size_t count)
{
    uint64_t own = request->message->submit->replaces ?: UINT64_MAX;

    for (size_t i = 0; i < count; i++) {
        const job_t *job = job_for(core, request, ids[i], ACCESS_OWN);

        if (!job)
            return false;
        if (job->user != request->user || job->options->is_template || ids[i] >= own ||
            count > UPSTREAM_LIMIT) {
            outbox_refuse(core, reply_to(request), PB__REFUSAL__CAUSE__INVALID,
                          "cannot wait for job %lu: a job waits only for earlier jobs of your own, "
                          "and at most %u",
                          ids[i], UPSTREAM_LIMIT);
            return false;
        }
    }
    return true;
}

static bool matches_check(core_t *core, const request_t *request, const Pb__JobOptions *options,
                          uint32_t count)
{
    for (size_t i = 0; i < options->n_after_each; i++) {
        const job_row_t *row = &job_find(core, options->after_each[i])->row;

        if (!row->open && !row->staged && row->total < count) {
            outbox_refuse(
                core, reply_to(request), PB__REFUSAL__CAUSE__INVALID,
                "job %lu has no task %u for this job's to wait for: --after waits for a whole job",
                row->id, row->total + 1);
            return false;
        }
    }
    return true;
}

static bool singles_check(core_t *core, const request_t *request, const Pb__JobOptions *options)
{
    if (options->n_after_tasks > options->n_after) {
        outbox_refuse(core, reply_to(request), PB__REFUSAL__CAUSE__INVALID,
                      "the tasks to wait for are malformed");
        return false;
    }
    for (size_t i = 0; i < options->n_after_tasks; i++) {
        const job_row_t *row = &job_find(core, options->after[i])->row;

        if (options->after_tasks[i] > (row->open || row->staged ? JOB_TASKS_LIMIT : row->total)) {
            outbox_refuse(core, reply_to(request), PB__REFUSAL__CAUSE__INVALID,
                          "job %lu has no task %u to wait for", row->id, options->after_tasks[i]);
            return false;
        }
    }
    return true;
}

bool dependencies_check(core_t *core, const request_t *request, const Pb__JobOptions *options,
                        uint32_t count)
{
    return upstream_check(core, request, options->after, options->n_after) &&
           singles_check(core, request, options) &&
           upstream_check(core, request, options->after_each, options->n_after_each) &&
           matches_check(core, request, options, count) &&
           upstream_check(core, request, options->after_end, options->n_after_end) &&
           upstream_check(core, request, &options->feeds, options->feeds != 0);
}

/* Parents are earlier tasks, so there can be no cycle. */
bool parents_check(const Pb__Parents *parents, uint32_t first, size_t count, fault_t *fault)
{
    size_t next = 0;

    if (!parents)
        return true;
    if (parents->n_counts != count)
        return fault_set(fault, FAULT_INPUT, "the tasks' parents are malformed");
    for (uint32_t i = 0; i < count; i++) {
        if (parents->counts[i] > MIN(UPSTREAM_LIMIT, parents->n_tasks - next))
            return fault_set(fault, FAULT_INPUT, "task %u has over %u parents", first + i,
                             UPSTREAM_LIMIT);
        for (size_t end = next + parents->counts[i]; next < end; next++)
            if (parents->tasks[next] < 1 || parents->tasks[next] >= first + i)
                return fault_set(fault, FAULT_INPUT,
                                 "task %u cannot wait for task %u, which is not an earlier one",
                                 first + i, parents->tasks[next]);
    }
    return true;
}

/* The fate of `run.first` in that job; cuts the run to the tasks that share it. */
static fate_t run_fate(job_t *job, range_t *run)
{
    if (!job || job->row.stop == STOP_BROKEN)
        return FATE_SETBACK;
    if (run->first >= job->row.cursor)
        return job->row.ended_at ? FATE_SETBACK : FATE_OPEN;

    const span_t *span = span_from(job, run->first);
    const range_t *bad[] = {ranges_from(&job->extras->setbacks, run->first),
                            ranges_from(&job->extras->skipped, run->first)};

    run->last = MIN(run->last, job->row.cursor - 1);
    if (span && span->row.first <= run->first) {
        run->last = MIN(run->last, span->row.last);
        return FATE_OPEN;
    }
    run->last = span ? MIN(run->last, span->row.first - 1) : run->last;
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        if (bad[i] && bad[i]->first <= run->first) {
            run->last = MIN(run->last, bad[i]->last);
            return FATE_SETBACK;
        }
        run->last = bad[i] ? MIN(run->last, bad[i]->first - 1) : run->last;
    }
    return FATE_SUCCEEDED;
}

static fate_t node_fate(job_t *job, node_t *node)
{
    fate_t fate = FATE_SUCCEEDED;

    if (node->watched)
        RB_REMOVE(node_watches, &job_extras(job)->watches, node);
    node->watched = 0;
    while (node->next < node->count) {
        uint32_t parent = node->parents[node->next];

        if ((fate = run_fate(job, &(range_t){parent, parent})) != FATE_SUCCEEDED)
            break;
        node->next++;
    }
    if (fate == FATE_OPEN) {
        node->watched = node->parents[node->next];
        RB_INSERT(node_watches, &job_extras(job)->watches, node);
    }
    return fate;
}

/* The fate of all that the run's first task waits for; cuts the run to the tasks that share it. */
static fate_t blocked_fate(core_t *core, job_t *job, range_t *run)
{
    const Pb__JobOptions *options = job->options;
    node_t *node = RB_NFIND(node_tasks, &job_extras(job)->nodes, &(node_t){.task = run->first});
    fate_t fate = FATE_SUCCEEDED;

    if (node && node->task == run->first) {
        run->last = run->first;
        fate = node_fate(job, node);
    } else if (node) {
        run->last = MIN(run->last, node->task - 1);
    }
    for (size_t i = 0; i < options->n_after_each; i++) {
        fate_t upstream = run_fate(job_find(core, options->after_each[i]), run);

        fate = MAX(fate, upstream);
    }
    if (node && node->task == run->first && fate == FATE_SUCCEEDED)
        node_free(job, node);
    return fate;
}

static void runs_settle(core_t *core, job_t *job, const ranges_t *runs, bool skip)
{
    for (size_t i = 0; i < runs->count; i++) {
        for (range_t run = runs->at[i]; run.first <= run.last;) {
            span_row_t part = span_part(span_holding(job, run.first), run.first, run.last);

            run.first = part.last + 1;
            (skip ? tasks_skip : tasks_requeue)(core, job, part);
        }
    }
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
            fate_t fate =
                span->row.state == SPAN_BLOCKED ? blocked_fate(core, job, &run) : FATE_OPEN;

            if (fate != FATE_OPEN)
                ranges_add(fate == FATE_SETBACK ? &skipped : &released, run.first, run.last);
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

    if (first > job->row.total || (!(parents && parents->n_tasks) && !job->options->n_after_each))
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
        for (node_t *node = RB_NFIND(node_watches, &job_extras(job)->watches,
                                     &(node_t){.watched = ended->at[i].first});
             node && node->watched <= ended->at[i].last; node = RB_NEXT(node_watches, NULL, node))
            VECTOR_PUSH(watchers, node->task);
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
    const span_t *span;

    cursor_advance(core, job, job->row.total, SPAN_WAITING);
    while ((span = span_from(job, 1)))
        tasks_skip(core, job, span->row);
}

/* The prerequisites are `after` and then `after_end`. */
static fate_t prerequisite_fate(core_t *core, const Pb__JobOptions *options, size_t prerequisite)
{
    bool must_succeed = prerequisite < options->n_after;
    uint32_t task = wire_after_task(options, prerequisite);
    job_t *upstream =
        job_find(core, must_succeed ? options->after[prerequisite]
                                    : options->after_end[prerequisite - options->n_after]);

    if (task)
        return run_fate(upstream, &(range_t){task, task});
    if (upstream && !upstream->row.ended_at)
        return FATE_OPEN;
    return !must_succeed || (upstream && job_succeeded(upstream)) ? FATE_SUCCEEDED : FATE_SETBACK;
}

static void prerequisites_review(core_t *core, job_t *job)
{
    const Pb__JobOptions *options = job->options;
    job_row_t row = job->row;

    for (; job->extras->prerequisites_passed < options->n_after + options->n_after_end;
         job_extras(job)->prerequisites_passed++) {
        fate_t fate = prerequisite_fate(core, options, job->extras->prerequisites_passed);

        if (fate == FATE_OPEN)
            return;
        if (fate == FATE_SETBACK) {
            job_skip(core, job);
            if (job->row.total == 0 && !job->row.staged)
                job_stop(core, job, STOP_FEEDER);
            return;
        }
    }
    row.released = true;
    job_record(core, job, row);
}

void dependencies_review(core_t *core, job_t *job)
{
    if (job_awaits_prerequisites(job) && !job->row.stop)
        prerequisites_review(core, job);
    if (job->reconsider && job->blocked)
        range_reconsider(core, job, (range_t){1, job->row.total});
    job->reconsider = false;
    endings_spread(core, job);
}

void dependants_wake(core_t *core, const job_t *job)
{
    for (size_t i = 0; i < job->extras->dependants.count; i++) {
        job_t *dependant = job_find(core, job->extras->dependants.at[i]);

        if (dependant) {
            dependant->reconsider = true;
            job_touch(core, dependant);
        }
    }
}

void dependencies_tell(core_t *core, job_t *job)
{
    bool ended = job->row.ended_at != 0;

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

    if (fed && fed->row.open && job_succeeded(feeder)) {
        job_row_t row = fed->row;

        row.open = false;
        job_record(core, fed, row);
    } else if (fed && fed->row.open) {
        job_stop(core, fed, STOP_FEEDER);
    }
}
