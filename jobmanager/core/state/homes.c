#include "jobmanager/core/state/homes.h"
#include "jobmanager/core/state/extras.h"

#include <stdlib.h>

static int task_order(const homed_task_t *a, const homed_task_t *b)
{
    return ORDER(a->task, b->task);
}

static int home_order(const home_t *a, const home_t *b)
{
    return ORDER(a->worker, b->worker);
}

RB_PROTOTYPE(homed_tasks, homed_task, by_task, )
RB_PROTOTYPE(home_tree, home, by_worker, )
#ifndef __clang_analyzer__
RB_GENERATE(homed_tasks, homed_task, by_task, task_order)
RB_GENERATE(home_tree, home, by_worker, home_order)
#endif

homed_task_t *homed_task_from(const job_t *job, uint32_t task)
{
    homes_t *homes = job->extras->homes;

    return homes ? RB_NFIND(homed_tasks, &homes->tasks, &(homed_task_t){.task = task}) : NULL;
}

homed_task_t *homed_task_find(const job_t *job, uint32_t task)
{
    homed_task_t *found = homed_task_from(job, task);

    return found && found->task == task ? found : NULL;
}

home_t *home_find(const job_t *job, uint32_t worker)
{
    homes_t *homes = job->extras->homes;

    return homes ? RB_FIND(home_tree, &homes->by_worker, &(home_t){.worker = worker}) : NULL;
}

homes_t *job_homes(job_t *job)
{
    homes_t **homes = &job_extras(job)->homes;

    if (!*homes) {
        *homes = mem_zeroed(sizeof **homes);
        TAILQ_INIT(&(*homes)->turns);
    }
    return *homes;
}

void homed_task_add(job_t *job, homed_task_t *task)
{
    homes_forget(job, (range_t){task->task, task->task});
    RB_INSERT(homed_tasks, &job_homes(job)->tasks, task);
}

static void home_insert(home_t *home, homed_task_t *task)
{
    if (!task->result) {
        TAILQ_INSERT_TAIL(&home->tasks, task, in_home);
        return;
    }
    if (home->last_sibling)
        TAILQ_INSERT_AFTER(&home->tasks, home->last_sibling, task, in_home);
    else
        TAILQ_INSERT_HEAD(&home->tasks, task, in_home);
    home->last_sibling = task;
}

static void task_queue(core_t *core, job_t *job, homed_task_t *task)
{
    homes_t *homes = job->extras->homes;
    home_t *home = home_find(job, task->home);

    if (!home) {
        home = mem_copy(&(home_t){.worker = task->home}, sizeof *home);
        TAILQ_INIT(&home->tasks);
        RB_INSERT(home_tree, &homes->by_worker, home);
        TAILQ_INSERT_TAIL(&homes->turns, home, in_turn);
        homes->count++;
        if (home->worker)
            wake_scheduler(core, (wakeup_t){.reason = WAKE_WORKER_HAS_INPUTS,
                                            .worker = core->workers.at[home->worker - 1]});
    }
    home_insert(home, task);
    task->queued_at = home;
    home->count++;
    homes->queued++;
}

static void task_unqueue(homes_t *homes, homed_task_t *task)
{
    home_t *home = task->queued_at;

    if (!home)
        return;
    if (home->last_sibling == task)
        home->last_sibling = TAILQ_PREV(task, home_tasks, in_home);
    TAILQ_REMOVE(&home->tasks, task, in_home);
    task->queued_at = NULL;
    homes->queued--;
    if (--home->count > 0)
        return;
    TAILQ_REMOVE(&homes->turns, home, in_turn);
    homes->count--;
    free(RB_REMOVE(home_tree, &homes->by_worker, home));
}

/* Where a task goes that has failed, or keeps being lost, is for other rules to say. */
void homes_queue(core_t *core, job_t *job, span_row_t *part)
{
    homed_task_t *task = homed_task_from(job, part->first);
    uint32_t next = part->first;

    part->ready_at = MAX(part->ready_at, 0);
    if (!task || part->failures || part->trial || part->losses > 1)
        return;
    for (; task && task->task == next && next <= part->last; next++) {
        if (!task->queued_at)
            task_queue(core, job, task);
        task = RB_NEXT(homed_tasks, NULL, task);
    }
    if (next > part->first) {
        part->last = next - 1;
        part->ready_at = READY_AT_HOME;
    } else {
        part->last = MIN(part->last, task->task - 1);
    }
}

void homes_unqueue(job_t *job, range_t tasks)
{
    for (homed_task_t *task = homed_task_from(job, tasks.first); task && task->task <= tasks.last;
         task = RB_NEXT(homed_tasks, NULL, task))
        task_unqueue(job->extras->homes, task);
}

void homes_forget(job_t *job, range_t tasks)
{
    for (homed_task_t *task;
         (task = homed_task_from(job, tasks.first)) && task->task <= tasks.last;) {
        task_unqueue(job->extras->homes, task);
        free(RB_REMOVE(homed_tasks, &job->extras->homes->tasks, task));
    }
}

void homes_free(job_t *job)
{
    homes_forget(job, (range_t){1, UINT32_MAX});
    if (job->extras->homes)
        free(job->extras->homes->only_child.at);
    free(job->extras->homes);
}
