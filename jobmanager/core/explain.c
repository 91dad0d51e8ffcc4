/* Puts into words why tasks wait, and what would help. */
#include "common/units.h"
#include "jobmanager/core/operations.h"

#define SET_ASIDE_LISTED 100
#define REASONS_LIMIT 8

static const char *failure_words(core_t *core, const stint_t *stint)
{
    switch (stint->reason) {
    case PB__REASON__NOT_STARTED:
        return "could not start";
    case PB__REASON__EXITED:
        return arena_format(outbox_arena(core), "exited with status %u", stint->code);
    case PB__REASON__TIMED_OUT:
        return "timed out";
    case PB__REASON__OUT_OF_MEMORY:
        return "ran out of memory";
    case PB__REASON__CRASHED:
        return "crashed";
    default:
        return "failed";
    }
}

static char *stint_explain(core_t *core, const stint_t *stint)
{
    if (stint->standing == STANDING_NO_DIRECTORY)
        return "it does not have the job's directory";
    if (stint->blamed)
        return arena_format(outbox_arena(core), "tasks that succeed elsewhere %s there",
                            failure_words(core, stint));
    return NULL;
}

static void set_aside_list(core_t *core, job_t *job, Pb__JobInfo *info)
{
    arena_t *arena = outbox_arena(core);
    stint_t *stint;

    info->set_aside = arena_alloc(arena, SET_ASIDE_LISTED * sizeof(Pb__SetAside *));
    RB_FOREACH (stint, stint_tree, &job->stints) {
        char *why = stint_explain(core, stint);

        if (why && info->n_set_aside < SET_ASIDE_LISTED) {
            Pb__SetAside *aside = info->set_aside[info->n_set_aside++] = WIRE_NEW(arena, set_aside);

            aside->worker = arena_string(arena, stint->worker->row.name);
            aside->why = why;
        }
    }
}

static char *explain_no_worker(core_t *core, job_t *job)
{
    bool suited = false, taking = false, lacks_directory = false;

    for (size_t i = 0; i < core->workers.count; i++) {
        worker_t *worker = core->workers.at[i];
        const stint_t *stint = stint_find(job, worker);

        if (!worker->peer || !worker_suits(worker, job))
            continue;
        if (worker_takes_tasks(worker) && worker_may_run(worker, job))
            return NULL;
        suited = true;
        taking |= worker_takes_tasks(worker);
        lacks_directory |= stint && stint->standing == STANDING_NO_DIRECTORY;
    }
    if (lacks_directory)
        return "no worker has the directory that this job runs in: submit it with --scratch, or "
               "from a folder that the workers share";
    if (taking)
        return "every worker that could run it is set aside for now: mend one, or add another";
    if (suited)
        return "every worker that could run it is drained or paused: see 'jm workers'";
    if (*job->terms.options.on)
        return arena_format(outbox_arena(core), "no worker or host named '%s' is connected",
                            job->terms.options.on);
    return core->connected ? "no connected worker runs this user's tasks: start one with 'workerd'"
                           : "no worker is connected: the job waits for one";
}

char *explain_stall(core_t *core, job_t *job)
{
    /* A personal cluster's worker may still be starting. */
    bool starting = core->settings.personal && core->connected == 0;

    if (starting || job->row.ended_at || job->row.stop || job->leased)
        return "";
    if (core->cluster.paused)
        return "the queue is paused: an admin's 'jm queue resume' lets tasks start";
    return explain_no_worker(core, job) ?: "";
}

char *explain_span(core_t *core, const span_row_t *span)
{
    arena_t *arena = outbox_arena(core);
    const worker_t *worker = worker_find(core, span->trial ? span->suspect : span->worker);

    if (span->state == SPAN_CANCELLING)
        return arena_format(arena, "being ended on %s", worker->row.name);
    if (span->state == SPAN_LEASED) {
        worker = worker_find(core, span->worker);
        return arena_format(arena,
                            worker->peer ? "handed to %s" : "with %s, which has not reconnected",
                            worker->row.name);
    }
    if (span->state == SPAN_PARKED)
        return arena_format(arena, "failed on %s, which has passed no task yet and may be at fault",
                            worker->row.name);
    if (span->trial)
        return arena_format(arena, "failed on %s, and waits to be tried on another worker",
                            worker->row.name);
    if (span->ready_at > core->now.steady)
        return arena_format(arena, "failed, and is retried in %s",
                            units_duration(span->ready_at - core->now.steady).text);
    return span->attempt > 1 ? "waits for a slot, to run again" : "waits for a slot";
}

static char *explain_queue(core_t *core, job_t *job)
{
    const job_t *first = RB_MIN(ready_jobs, &core->ready);
    uint32_t cap = job->terms.options.max_workers;
    char *no_worker = explain_no_worker(core, job);

    if (no_worker)
        return no_worker;
    if (cap && job->leased >= cap)
        return arena_format(outbox_arena(core), "it runs its --max-workers of %u tasks at once",
                            cap);
    if (job->row.cursor > job->row.total && core->list_sizes[WORKERS_IDLE])
        return NULL;
    if (first && first != job)
        return arena_format(outbox_arena(core),
                            "job %lu is ahead in the queue: 'jm promote %lu' moves this one up",
                            first->row.id, job->row.id);
    return "every slot that it could use is busy: more workers would help";
}

static void reason_add(Pb__JobInfo *info, char *reason)
{
    if (reason && info->n_waits_for < REASONS_LIMIT)
        info->waits_for[info->n_waits_for++] = reason;
}

static void span_reason_add(core_t *core, Pb__JobInfo *info, const span_t *span)
{
    if (span)
        reason_add(info, arena_format(outbox_arena(core), "task %u %s", span->row.first,
                                      explain_span(core, &span->row)));
}

void explain_job(core_t *core, job_t *job, Pb__JobInfo *info)
{
    const span_t *latest = RB_MAX(waiting_tree, &job->waiting);
    const stint_t *reviewed = LIST_FIRST(&job->reviews);

    set_aside_list(core, job, info);
    if (job->row.ended_at || job->row.stop)
        return;
    info->waits_for = arena_alloc(outbox_arena(core), REASONS_LIMIT * sizeof(char *));
    if (job->row.held)
        reason_add(info, arena_format(outbox_arena(core),
                                      "it is on hold: 'jm release %lu' frees it", job->row.id));
    if (core->cluster.paused)
        reason_add(info, "the queue is paused: 'jm queue resume' starts it again");
    if (core->disk != DISK_FINE)
        reason_add(info, "the manager's disk is full: free some space, or destroy old jobs");
    if (info->n_waits_for == 0 && job->ready)
        reason_add(info, explain_queue(core, job));
    span_reason_add(core, info, LIST_FIRST(&job->trials));
    span_reason_add(core, info, reviewed ? LIST_FIRST(&reviewed->parked) : NULL);
    span_reason_add(core, info, latest && latest->row.ready_at > core->now.steady ? latest : NULL);
    if (job->row.open && job_ended_tasks(job) == job->row.total)
        reason_add(info, "it is open: its program may add more tasks");
}
