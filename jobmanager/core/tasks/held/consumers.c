#include "jobmanager/core/tasks/held/consumers.h"
#include "jobmanager/core/state/indexes.h"

#include <stdlib.h>
#include <string.h>

#define CHILDREN(job) ((struct child_tasks *)&(job)->extras->waiting_children)

static bool ids_contain(const uint64_t *ids, size_t count, uint64_t id)
{
    for (size_t i = 0; i < count; i++)
        if (ids[i] == id)
            return true;
    return false;
}

static bool uses_each(const job_t *dependant, const job_t *job)
{
    return ids_contain(dependant->options->after_each, dependant->options->n_after_each,
                       job->row.id);
}

/* Whether every task of the dependant gets the result of one of these. */
static bool uses_whole(const job_t *dependant, const job_t *job, const ranges_t *tasks,
                       consumers_reach_t reach)
{
    const Pb__JobOptions *options = dependant->options;

    for (size_t i = 0; i < options->n_after; i++) {
        uint32_t only = wire_after_task(options, i);

        if (options->after[i] == job->row.id && (!only || ranges_contain(tasks, only)))
            return true;
    }
    return reach != CONSUMERS_NEEDING && options->after_end_files &&
           ids_contain(options->after_end, options->n_after_end, job->row.id);
}

bool task_has_consumers(core_t *core, const job_t *job, uint32_t task)
{
    ranges_t tasks = {&(range_t){task, task}, 1, 1};

    if (task_is_parent(job, task))
        return true;
    for (size_t i = 0; i < job->extras->dependants.count; i++) {
        const job_t *dependant = job_find(core, job->extras->dependants.at[i]);

        if (dependant &&
            ((uses_each(dependant, job) &&
              (task <= dependant->row.total || dependant->row.open || dependant->row.staged)) ||
             uses_whole(dependant, job, &tasks, CONSUMERS_DIRECT)))
            return true;
    }
    return false;
}

static bool task_has_succeeded(job_t *job, uint32_t task)
{
    return task < job->row.cursor && !span_holding(job, task) &&
           !ranges_contain(&job->extras->failed_or_cancelled, task) &&
           !ranges_contain(&job->extras->skipped, task);
}

static void ranges_join(ranges_t *set, const ranges_t *more, uint32_t last)
{
    for (size_t i = 0; i < more->count && more->at[i].first <= last; i++)
        ranges_add(set, more->at[i].first, MIN(more->at[i].last, last));
}

static void ranges_subtract(ranges_t *set, const ranges_t *less)
{
    for (size_t i = 0; i < less->count; i++)
        ranges_remove(set, less->at[i].first, less->at[i].last);
}

ranges_t tasks_succeeded(job_t *job, const ranges_t *among)
{
    ranges_t tasks = {0};
    span_t *span;

    ranges_join(&tasks, among, job->row.cursor - 1);
    RB_FOREACH (span, span_tree, &job->spans)
        ranges_remove(&tasks, span->row.first, span->row.last);
    ranges_subtract(&tasks, &job->extras->failed_or_cancelled);
    ranges_subtract(&tasks, &job->extras->skipped);
    return tasks;
}

static consumers_t *consumers_of_job(consumers_list_t *list, job_t *job)
{
    size_t place = list->count;

    while (place > 0 && list->at[place - 1].job->row.id >= job->row.id)
        place--;
    if (place == list->count || list->at[place].job != job) {
        VECTOR_RESERVE(*list, 1);
        memmove(list->at + place + 1, list->at + place, (list->count++ - place) * sizeof *list->at);
        list->at[place] = (consumers_t){.job = job};
    }
    return &list->at[place];
}

static bool child_uses(const child_t *child, const ranges_t *tasks)
{
    for (uint32_t i = 0; i < child->count; i++)
        if (ranges_contain(tasks, child->parents[i]))
            return true;
    return false;
}

/* Parents are earlier tasks, so one pass in order reaches every descendant. Adds to `sources`. */
static void consumers_add(core_t *core, consumers_list_t *list, job_t *job, ranges_t *sources,
                          consumers_reach_t reach)
{
    child_t *child;

    RB_FOREACH (child, child_tasks, CHILDREN(job)) {
        if (!child_uses(child, sources))
            continue;
        ranges_add(&consumers_of_job(list, job)->tasks, child->task, child->task);
        if (reach == CONSUMERS_TRANSITIVE &&
            (task_has_succeeded(job, child->task) || held_uncopied(job, child->task)))
            ranges_add(sources, child->task, child->task);
    }
    for (size_t i = 0; i < job->extras->dependants.count; i++) {
        job_t *dependant = job_find(core, job->extras->dependants.at[i]);

        if (dependant && uses_whole(dependant, job, sources, reach)) {
            consumers_t *consumers = consumers_of_job(list, dependant);

            consumers->whole = true;
            ranges_add(&consumers->tasks, 1, JOB_TASKS_LIMIT);
        } else if (dependant && uses_each(dependant, job)) {
            ranges_join(&consumers_of_job(list, dependant)->tasks, sources, dependant->row.total);
        }
    }
}

/* One whose result was lost has consumers too. */
static ranges_t consumers_with_results(const consumers_t *consumers)
{
    ranges_t tasks = tasks_succeeded(consumers->job, &consumers->tasks);

    for (const held_t *held = held_from(consumers->job, 1); held; held = held_next(held))
        if (ranges_contain(&consumers->tasks, held->row.task))
            ranges_add(&tasks, held->row.task, held->row.task);
    return tasks;
}

/* A job depends only on earlier ones, so the list grows only ahead of the one in hand. */
consumers_list_t consumers_find(core_t *core, job_t *job, const ranges_t *tasks,
                                consumers_reach_t reach)
{
    consumers_list_t list = {0};
    ranges_t sources = {0};

    ranges_join(&sources, tasks, JOB_TASKS_LIMIT);
    if (sources.count)
        consumers_add(core, &list, job, &sources, reach);
    for (size_t i = 0; reach == CONSUMERS_TRANSITIVE && i < list.count; i++) {
        if (list.at[i].job == job)
            continue;
        free(sources.at);
        sources = consumers_with_results(&list.at[i]);
        if (sources.count)
            consumers_add(core, &list, list.at[i].job, &sources, reach);
    }
    free(sources.at);
    return list;
}

void consumers_free(consumers_list_t *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->at[i].tasks.at);
    free(list->at);
}

static void dependant_uses_add(job_t *dependant, const job_t *job, ranges_t *used)
{
    bool grows = dependant->row.open || dependant->row.staged, each = uses_each(dependant, job);

    if (!grows && dependant->row.succeeded == dependant->row.total)
        return;
    for (const held_t *held = held_from(job, 1); held; held = held_next(held)) {
        uint32_t task = held->row.task;

        if (held->row.state == HELD_AT_WORKER &&
            ((each && (grows || task <= dependant->row.total) &&
              !task_has_succeeded(dependant, task)) ||
             uses_whole(dependant, job, &(ranges_t){&(range_t){task, task}, 1, 1},
                        CONSUMERS_DIRECT)))
            ranges_add(used, task, task);
    }
}

ranges_t tasks_in_use(core_t *core, job_t *job)
{
    ranges_t used = {0};
    child_t *child;

    RB_FOREACH (child, child_tasks, CHILDREN(job)) {
        if (task_has_succeeded(job, child->task))
            continue;
        for (uint32_t i = 0; i < child->count; i++)
            if (held_uncopied(job, child->parents[i]))
                ranges_add(&used, child->parents[i], child->parents[i]);
    }
    for (size_t i = 0; i < job->extras->dependants.count; i++) {
        job_t *dependant = job_find(core, job->extras->dependants.at[i]);

        if (dependant)
            dependant_uses_add(dependant, job, &used);
    }
    return used;
}
