/* A revision holds for the attempts that start after it. It is the whole of what it changes, so a
 * repeat does no harm. Each worker is sent the spec again with its next task of the job. */
#include "jobmanager/core/requests/jobs/revise.h"
#include "common/task/task_values.h"
#include "jobmanager/core/requests/jobs/job_info.h"
#include "jobmanager/core/requests/jobs/submit_checks.h"
#include "jobmanager/core/schedule/scheduler.h"
#include "jobmanager/core/state/extras.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/outbox.h"
#include "jobmanager/core/state/wakeups.h"
#include "jobmanager/core/tasks/reuse.h"

#include <string.h>

/* The rest of the options tie the job to others, or to the way that its tasks were counted. */
static Pb__JobOptions *options_revised(core_t *core, const job_t *job, const Pb__JobOptions *asked)
{
    Pb__JobOptions options = *job->options;

    options.kind = job->kind;
    options.retries = asked->retries;
    options.max_fails = asked->max_fails;
    options.job_timeout = asked->job_timeout;
    options.max_workers = asked->max_workers;
    options.priority = asked->priority;
    options.expected_time = asked->expected_time;
    options.on = asked->on;
    options.prefer = asked->prefer;
    options.needs = asked->needs;
    options.largest_blob = asked->largest_blob;
    return wire_copy(outbox_arena(core), &options);
}

static uint64_t resource_count(const Pb__Needs *needs, const char *name)
{
    for (size_t i = 0; i < needs->n_resources; i++)
        if (strcmp(needs->resources[i]->name, name) == 0)
            return needs->resources[i]->count;
    return 0;
}

/* NULL if `after` takes no less of anything. */
static const char *need_lowered(const Pb__Needs *before, const Pb__Needs *after)
{
    for (size_t i = 0; i < before->n_resources; i++)
        if (resource_count(after, before->resources[i]->name) < before->resources[i]->count)
            return "--resource";
    if (MAX(after->cpus, 1) < before->cpus)
        return "--cpus";
    return after->memory < before->memory ? "--memory" : NULL;
}

/* Running tasks are counted by their job's needs, and would hold more than is booked for them. */
static bool needs_change_check(const job_t *job, const Pb__Needs *needs, fault_t *fault)
{
    const char *lowered = job->leased ? need_lowered(job->needs, needs) : NULL;

    if (needs->slotless != job->needs->slotless)
        return fault_set(fault, FAULT_INPUT, "whether a job's tasks take slots cannot change");
    return !lowered || fault_set(fault, FAULT_INPUT,
                                 "%s cannot be lowered while tasks of job %lu run: hold the job "
                                 "until they have ended, or cancel it",
                                 lowered, job->row.id);
}

static bool axes_check(const job_t *job, const Pb__JobSpec *spec, fault_t *fault)
{
    uint32_t count;

    if (!task_values_count(spec, &count, fault))
        return false;
    return (job->has_items ? spec->n_axes == 0 : count == (job->row.cloned ? 1 : job->row.total)) ||
           fault_set(fault, FAULT_INPUT, "the number of tasks of job %lu cannot change",
                     job->row.id);
}

static bool revision_check(const job_t *job, const Pb__JobSpec *spec, const Pb__JobOptions *options,
                           fault_t *fault)
{
    static const Pb__Needs none = PB__NEEDS__INIT;

    if (job->row.staged || job->row.stop == STOP_UNSEALED || job->row.stop == STOP_BROKEN)
        return fault_set(fault, FAULT_INPUT,
                         "job %lu is damaged or was not fully submitted, so it cannot be changed",
                         job->row.id);
    return terms_check(spec, options, fault) && axes_check(job, spec, fault) &&
           needs_change_check(job, options->needs ?: &none, fault);
}

/* What has not started comes back, to be handed out under the new terms. */
static void workers_update(core_t *core, job_t *job)
{
    job_worker_t *job_worker;

    RB_FOREACH (job_worker, job_worker_tree, &job->job_workers) {
        job_worker->has_spec = false;
        job_worker->aside_until = 0;
        if (job_worker->held)
            wake_scheduler(core,
                           (wakeup_t){.reason = WAKE_WORKER_BARRED, .worker = job_worker->worker});
    }
}

static void job_revise(core_t *core, job_t *job, const Pb__JobSpec *spec,
                       const Pb__JobOptions *options)
{
    job_terms_t terms = {job->key, job->owner, job->submitted_at, job->has_items, *options};

    scheduler_forget_job(core, job);
    core_record(
        core, (record_t){.kind = RECORD_JOB_REVISED,
                         .new_job = {job->row, arena_copy(outbox_arena(core), &terms, sizeof terms),
                                     spec}});
    job_extras(job)->timeout_at = job_extras(job)->feasible_until = 0;
    reuse_distrust(core, job);
    workers_update(core, job);
    wake_scheduler(core, (wakeup_t){.reason = WAKE_ORDER});
}

void on_revise(core_t *core, const request_t *request, job_t *job)
{
    const Pb__Control *control = request->message->control;
    fault_t fault;

    if (!control->spec || !control->options) {
        outbox_refuse(core, reply_to(request), PB__REFUSAL__CAUSE__INVALID,
                      "the job lacks its command or options");
        return;
    }

    const Pb__JobOptions *options = options_revised(core, job, control->options);

    if (job->row.stop && job->leased) {
        outbox_refuse(core, reply_to(request), PB__REFUSAL__CAUSE__BUSY,
                      "job %lu is still ending its tasks", job->row.id);
    } else if (!revision_check(job, control->spec, options, &fault)) {
        outbox_refuse(core, reply_to(request), PB__REFUSAL__CAUSE__INVALID, "%s", fault.text);
    } else if (options->priority <= job->options->priority ||
               priority_check(core, request, options->priority)) {
        job_revise(core, job, control->spec, options);
        job_info_reply(core, reply_to(request), job);
    }
}
