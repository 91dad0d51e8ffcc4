/* Puts into words why tasks wait, and what would help. */
#include "jobmanager/core/schedule/explain/explain.h"
#include "common/base/units.h"
#include "jobmanager/core/schedule/explain/explain_fetches.h"
#include "jobmanager/core/schedule/placement.h"
#include "jobmanager/core/schedule/private.h"
#include "jobmanager/core/schedule/queues/changes.h"
#include "jobmanager/core/schedule/queues/queue_scan.h"
#include "jobmanager/core/schedule/queues/ready_queues.h"
#include "jobmanager/core/schedule/queues/worker_lists.h"
#include "jobmanager/core/state/allocations.h"
#include "jobmanager/core/state/homes.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/outbox.h"
#include "jobmanager/core/tasks/attempts/run_times.h"
#include "jobmanager/core/tasks/quotas.h"
#include "jobmanager/core/tasks/workers/eligibility.h"
#include "jobmanager/core/tasks/workers/resources.h"

#define SET_ASIDE_LISTED 100
#define REASONS_LIMIT 8
#define RIVALS_TRIED 32
#define LONG_FETCH (10 * SECOND)

static const char *failure_words(core_t *core, const job_worker_t *job_worker)
{
    switch (job_worker->reason) {
    case PB__REASON__NOT_STARTED:
        return "could not start";
    case PB__REASON__EXITED:
        return arena_format(outbox_arena(core), "exited with status %u", job_worker->code);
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

static char *job_worker_explain(core_t *core, const job_worker_t *job_worker)
{
    if (job_worker->standing == STANDING_NO_DIRECTORY)
        return arena_string(outbox_arena(core),
                            job_worker->unsuited ?: "it does not have the job's directory");
    if (job_worker->blamed)
        return arena_format(outbox_arena(core), "tasks that succeed elsewhere %s there",
                            failure_words(core, job_worker));
    return job_worker->suspected ? "every failure was there, and every success elsewhere" : NULL;
}

static void set_aside_list(core_t *core, job_t *job, Pb__JobInfo *info)
{
    arena_t *arena = outbox_arena(core);
    job_worker_t *job_worker;

    info->set_aside = arena_alloc(arena, SET_ASIDE_LISTED * sizeof(Pb__SetAside *));
    RB_FOREACH (job_worker, job_worker_tree, &job->job_workers) {
        char *why = job_worker_explain(core, job_worker);

        if (why && info->n_set_aside < SET_ASIDE_LISTED) {
            Pb__SetAside *aside = info->set_aside[info->n_set_aside++] = WIRE_NEW(arena, set_aside);

            aside->worker = arena_string(arena, job_worker->worker->row.name);
            aside->why = why;
        }
    }
}

static char *explain_together(core_t *core, job_t *job)
{
    if (!job_runs_together(job) || together_is_feasible(core, job))
        return NULL;

    arena_t *arena = outbox_arena(core);
    uint32_t most = job->options->per_machine;
    uint32_t least = MAX(job->options->together_min, job->row.cloned ? 0 : job->row.total);

    if (least > job_task_limit(job))
        return arena_format(arena,
                            "it needs %u slots together, which is more than its limits allow: see "
                            "--max-workers, --group-slots and 'jm usage'",
                            least);
    return arena_format(arena,
                        "it needs %u slots together%s, which is more than the cluster has for it",
                        least, most ? arena_format(arena, ", at most %u to a machine", most) : "");
}

static char *explain_no_worker(core_t *core, job_t *job)
{
    bool suited = false, taking = false, closing = false;
    const char *lacking = NULL;
    const job_worker_t *absent = NULL;
    worker_t *worker;

    RB_FOREACH (worker, worker_peers, &core->worker_peers) {
        const job_worker_t *job_worker = job_worker_find(job, worker);

        if (!worker_serves(worker, job))
            continue;
        if (!worker_suits(core, worker, job)) {
            lacking = resources_lacking(core, worker, job->needs);
            continue;
        }
        if (worker_takes_tasks(worker) && worker_may_run(core, worker, job))
            return explain_together(core, job);
        closing |= task_outlasts_worker(core, job, worker);
        suited = true;
        taking |= worker_takes_tasks(worker);
        if (job_worker && job_worker->standing == STANDING_NO_DIRECTORY &&
            !(absent && absent->unsuited))
            absent = job_worker;
    }
    if (absent && absent->unsuited)
        return arena_format(outbox_arena(core), "no worker can run it with its software (%s: %s)",
                            absent->worker->row.name, absent->unsuited);
    if (absent)
        return "no worker has the directory that this job runs in: submit it with --scratch, or "
               "from a folder that the workers share";
    if (closing)
        return "every worker that could run it closes before a task would end";
    if (taking)
        return "every worker that could run it is set aside for now: mend one, or add another";
    if (suited)
        return "every worker that could run it is drained or paused: see 'jm workers'";
    if (lacking && named_count(core->settings.resources, lacking, 0))
        return arena_format(outbox_arena(core),
                            "a task asks for more %s than the %lu that the cluster has: see the "
                            "manager's 'resource' setting",
                            lacking, named_count(core->settings.resources, lacking, 0));
    if (lacking)
        return arena_format(outbox_arena(core),
                            "no connected worker has the %s that a task asks for: see 'jm workers'",
                            lacking);
    if (*job->options->on)
        return arena_format(outbox_arena(core), "no worker, host or label named '%s' is connected",
                            job->options->on);
    return core->connected ? "no connected worker runs this user's tasks: start one with 'workerd'"
                           : "no worker is connected: the job waits for one";
}

char *explain_stall(core_t *core, job_t *job)
{
    /* A personal cluster's worker may still be starting. */
    bool starting = core->settings.personal && core->connected == 0;

    if (starting || job->row.ended_at || job->row.stop || job->options->is_template ||
        (job->options->reuse && !job->leased && !job_backlog(job))) /* it may need no worker */
        return "";
    if (job->user->disk.full &&
        (job_backlog(job) || core->now.steady < job->user->disk.refused_until))
        return quota_text(core, job->user);
    if (job->leased)
        return job_ended_tasks(job) ? "" : explain_fetches(core, job, LONG_FETCH) ?: "";
    if (core->cluster.paused)
        return "the queue is paused: an admin's 'jm queue resume' lets tasks start";
    return explain_no_worker(core, job) ?: "";
}

/* NULL unless a free worker has left the task to its home. */
static char *explain_home(core_t *core, const homed_task_t *task)
{
    if (!task || !task->queued_at || task->queued_at->gives_up_at <= core->now.steady)
        return NULL;
    return arena_format(outbox_arena(core),
                        "waits for %s, which has %s, for at most %s: moving them would take longer",
                        worker_find(core, task->home)->row.name,
                        task->result ? "the results that its own will be gathered with"
                                     : "its inputs",
                        units_duration(task->queued_at->gives_up_at - core->now.steady).text);
}

static char *explain_homes(core_t *core, const job_t *job)
{
    const home_t *home = job->extras->homes ? TAILQ_FIRST(&job->extras->homes->turns) : NULL;
    const homed_task_t *task = home ? TAILQ_FIRST(&home->tasks) : NULL;
    const char *why = explain_home(core, task);

    return why ? arena_format(outbox_arena(core), "task %u %s", task->task, why) : NULL;
}

char *explain_span(core_t *core, const span_row_t *span)
{
    arena_t *arena = outbox_arena(core);
    bool on_trial = span->trial && !span_is_leased(span);
    const worker_t *worker = worker_find(core, on_trial ? span->suspect : span->worker);

    if (span->state == SPAN_BLOCKED)
        return "waits for the tasks that it depends on";
    if (span->state == SPAN_GATHERED || span->state == SPAN_DOUBTED)
        return "has ended, and waits for the tasks that run together with it";
    if (span->state == SPAN_CANCELLING || span->state == SPAN_RECALLED)
        return arena_format(arena, "being ended on %s", worker->row.name);
    if (span->state == SPAN_LEASED) {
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
    if (span->raised_memory)
        return arena_format(arena, "ran out of memory, and waits for a worker that has %s free",
                            units_size(span->raised_memory * MIB).text);
    if (span->ready_at > core->now.steady)
        return arena_format(arena, "failed, and is retried in %s",
                            units_duration(span->ready_at - core->now.steady).text);

    char *at_home =
        span->ready_at == READY_AT_HOME
            ? explain_home(core, homed_task_from(job_find(core, span->job), span->first))
            : NULL;

    return at_home ?: span->attempt > 1 ? "waits for a slot, to run again" : "waits for a slot";
}

static char *explain_scarcity(core_t *core, job_t *job)
{
    const char *scarce = NULL;
    worker_t *worker;

    RB_FOREACH (worker, worker_peers, &core->worker_peers)
        if (worker_takes_tasks(worker) && worker_may_run(core, worker, job) &&
            (scarce = resources_scarce(core, worker, job)))
            break;
    if (scarce && named_count(core->settings.resources, scarce, 0))
        return arena_format(outbox_arena(core), "running tasks hold %lu of the cluster's %lu %s",
                            count_in_use(&core->counts, scarce),
                            named_count(core->settings.resources, scarce, 0), scarce);
    return arena_format(
        outbox_arena(core),
        "no worker has the %s free that a task asks for, or an earlier job has reserved them",
        scarce ?: "cores");
}

/* The first job ahead of it that could take a slot which it could have. */
static const job_t *first_rival(core_t *core, job_t *job)
{
    queue_scan_t scan = queue_scan_start(core);
    worker_t *worker;
    job_t *ahead;

    for (int tried = 0;
         tried < RIVALS_TRIED && (ahead = queue_scan_next(core, &scan)) && ahead != job; tried++)
        RB_FOREACH (worker, worker_peers, &core->worker_peers)
            if (worker_takes_tasks(worker) && worker_may_run(core, worker, ahead) &&
                worker_may_run(core, worker, job))
                return ahead;
    return NULL;
}

static char *explain_queue(core_t *core, job_t *job)
{
    uint32_t cap = job->options->max_workers;
    char *no_worker = explain_no_worker(core, job), *at_home = explain_homes(core, job);

    if (no_worker)
        return no_worker;
    if (cap && job->leased >= cap)
        return arena_format(outbox_arena(core), "it runs its --max-workers of %u tasks at once",
                            cap);
    if (!job_has_room_to_start(job))
        return "its user or its group holds all the slots that it may";
    if (job_runs_together(job))
        return "its tasks start together, once enough slots are free at one time";
    if (at_home)
        return at_home;
    if (job_is_declined(job))
        return "a faster worker will be free soon enough to end its last tasks earlier";
    if (!job->plain)
        return explain_scarcity(core, job);
    if (core->settings.fair && core->scheduler->active_count > 1)
        return "the slots are shared among users, by their recent use: see 'jm usage'";
    if (job->row.cursor > job->row.total && idle_count(core))
        return NULL;

    const job_t *first = first_rival(core, job);

    if (first && first->options->priority > job->options->priority && first->owner != job->owner)
        return arena_format(outbox_arena(core), "job %lu goes first", first->row.id);
    if (first && first->options->priority > job->options->priority)
        return arena_format(outbox_arena(core), "job %lu has a higher --priority", first->row.id);
    if (first)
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

static char *explain_prerequisite(core_t *core, const job_t *job)
{
    const Pb__JobOptions *options = job->options;
    size_t prerequisite =
        MIN(job->extras->prerequisites_passed, wire_prerequisite_count(options) - 1);

    if (wire_after_task(options, prerequisite))
        return arena_format(outbox_arena(core),
                            "it comes after task %u of job %lu, which has not ended",
                            wire_after_task(options, prerequisite), options->after[prerequisite]);
    return arena_format(outbox_arena(core), "it comes after job %lu, which has not ended",
                        wire_prerequisite(options, prerequisite));
}

void explain_job(core_t *core, job_t *job, Pb__JobInfo *info)
{
    const span_t *latest = RB_MAX(waiting_tree, &job->waiting);
    const job_worker_t *reviewed = LIST_FIRST(&job->reviews);

    changes_apply(core);
    set_aside_list(core, job, info);
    if (job->row.ended_at || job->row.stop)
        return;
    info->waits_for = arena_alloc(outbox_arena(core), REASONS_LIMIT * sizeof(char *));
    if (job->row.held)
        reason_add(info, arena_format(outbox_arena(core),
                                      "it is on hold: 'jm release %lu' frees it", job->row.id));
    if (job->suspended)
        reason_add(info, "its program is stopped or asleep, and it goes on when that is back");
    if (job->awaits_claims || (core->claims.hold_all && job->ready))
        reason_add(info,
                   "the manager has restarted, and waits until every worker has said what it runs");
    if (job_awaits_prerequisites(job))
        reason_add(info, explain_prerequisite(core, job));
    if (job->blocked)
        reason_add(info, arena_format(outbox_arena(core),
                                      "%u tasks wait for those that they depend on", job->blocked));
    if (core->cluster.paused)
        reason_add(info, "the queue is paused: 'jm queue resume' starts it again");
    if (disk_is_full(core->disk))
        reason_add(info, "the manager's disk is full: free some space, or destroy old jobs");
    if (job->user->disk.full)
        reason_add(info, quota_text(core, job->user));
    if (core->now.steady < job->extras->roomless_until)
        reason_add(info, arena_format(outbox_arena(core),
                                      "what task %u wrote does not fit on the manager's disk: free "
                                      "some space there, or cancel it",
                                      job->extras->roomless_task));
    if (job->ready)
        reason_add(info, info->n_waits_for ? explain_homes(core, job) : explain_queue(core, job));
    reason_add(info, explain_fetches(core, job, 0));
    span_reason_add(core, info, LIST_FIRST(&job->trials));
    span_reason_add(core, info, reviewed ? LIST_FIRST(&reviewed->parked) : NULL);
    span_reason_add(core, info,
                    latest && (latest->row.ready_at > core->now.steady || latest->row.raised_memory)
                        ? latest
                        : NULL);
    if (job->row.open && job_ended_tasks(job) == job->row.total)
        reason_add(info, "it is open: its program may add more tasks");
}
