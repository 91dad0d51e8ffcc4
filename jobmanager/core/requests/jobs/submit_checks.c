/* What a Submit or an Append has to be. */
#include "jobmanager/core/requests/jobs/submit_checks.h"
#include "common/task/task_values.h"
#include "jobmanager/core/requests/access.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/outbox.h"

#include <string.h>

static bool needs_check(const Pb__Needs *needs, fault_t *fault)
{
    if (needs->cpus > SLOTS_LIMIT || needs->memory > GIB * GIB || needs->gpu_memory > GIB * GIB ||
        needs->gpu_shares > GPUS_LIMIT * GPU_SHARES || needs->n_resources > RESOURCES_LIMIT ||
        pb__needs__get_packed_size(needs) > RESOURCES_LIMIT * NAME_LIMIT)
        return fault_set(fault, FAULT_INPUT,
                         "a task can ask for at most %u cores, %u cards and %u other resources",
                         SLOTS_LIMIT, GPUS_LIMIT, RESOURCES_LIMIT);
    if (needs->gpu_shares > GPU_SHARES && needs->gpu_shares % GPU_SHARES)
        return fault_set(fault, FAULT_INPUT, "--gpus takes part of one card, or whole cards");
    for (size_t i = 0; i < needs->n_resources; i++) {
        const Pb__Resource *resource = needs->resources[i];
        bool repeated = false;

        for (size_t j = 0; j < i; j++)
            repeated |= strcmp(needs->resources[j]->name, resource->name) == 0;
        if (repeated || resource->count == 0 || resource->count > GIB * GIB)
            return fault_set(fault, FAULT_INPUT, "resource '%s' needs one count, of at least 1",
                             resource->name);
    }
    return true;
}

static bool together_check(const Pb__JobOptions *options, fault_t *fault)
{
    if (MAX(options->together_min, options->together_max) > TOGETHER_LIMIT)
        return fault_set(fault, FAULT_INPUT, "at most %u tasks can run together", TOGETHER_LIMIT);
    if (options->n_after_each || options->speculate ||
        (options->needs && options->needs->slotless) ||
        (options->max_workers && options->max_workers < options->together_min))
        return fault_set(fault, FAULT_INPUT,
                         "--together cannot go with --after-each, --speculate or a lower "
                         "--max-workers");
    return true;
}

/* Parents are earlier tasks, so there can be no cycle. */
static bool parents_check(const Pb__Parents *parents, uint32_t first, size_t count, fault_t *fault)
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

static bool overrides_check(Pb__Override *const *overrides, size_t count, range_t tasks,
                            fault_t *fault)
{
    for (size_t i = 0; i < count; i++) {
        const Pb__Override *own = overrides[i];

        if (own->first < tasks.first || own->count == 0 ||
            (uint64_t)own->first + own->count - 1 > tasks.last || own->timeout > DURATION_LIMIT ||
            own->retries > RETRIES_LIMIT)
            return fault_set(fault, FAULT_INPUT, "the options of task %u are malformed",
                             own->first);
        tasks.first = own->first + own->count;
    }
    return true;
}

static bool options_check(const Pb__JobOptions *options, fault_t *fault)
{
    if (options->name[strspn(options->name, "0123456789")] == '\0')
        return fault_set(fault, FAULT_INPUT, "a job's name cannot be a number like '%s'",
                         options->name);
    if (options->retries > RETRIES_LIMIT)
        return fault_set(fault, FAULT_INPUT, "a task can have at most %u retries", RETRIES_LIMIT);
    if (options->needs && !needs_check(options->needs, fault))
        return false;
    if (options->together_min && !together_check(options, fault))
        return false;
    if (options->reuse && (options->together_min || options->feeds))
        return fault_set(fault, FAULT_INPUT,
                         "--reuse cannot go with tasks that run together, or that feed a job");
    if (options->preview && !(options->reuse && options->ephemeral))
        return fault_set(fault, FAULT_INPUT, "a preview must be an ephemeral job with --reuse");
    if (options->speculate && options->at_most_once)
        return fault_set(fault, FAULT_INPUT,
                         "--speculate runs a task twice, which --at-most-once forbids");
    if (options->expected_time > DURATION_LIMIT || strlen(options->group) > NAME_LIMIT ||
        strlen(options->prefer) > NAME_LIMIT || options->job_timeout > DURATION_LIMIT ||
        strlen(options->on) > NAME_LIMIT)
        return fault_set(fault, FAULT_INPUT, "one of the job's times or names is too long");
    return true;
}

static bool items_check(const Pb__Items *items, uint32_t total, fault_t *fault)
{
    if (items && !wire_items_valid(items))
        return fault_set(fault, FAULT_INPUT, "the items are malformed, or one is over %lu bytes",
                         ITEM_LIMIT);
    if (items && items->n_sizes > JOB_TASKS_LIMIT - total)
        return fault_set(fault, FAULT_INPUT, "a job can have at most %u tasks", JOB_TASKS_LIMIT);
    return true;
}

static bool spec_check(const Pb__JobSpec *spec, fault_t *fault)
{
    if (spec->n_argv == 0)
        return fault_set(fault, FAULT_INPUT, "the job has no command");
    if (pb__job_spec__get_packed_size(spec) > SPEC_LIMIT)
        return fault_set(fault, FAULT_INPUT, "the job's command and options are over %lu MiB",
                         SPEC_LIMIT / MIB);
    if (spec->timeout > DURATION_LIMIT || spec->grace > DURATION_LIMIT)
        return fault_set(fault, FAULT_INPUT, "the tasks' time limit is too long");
    return items_check(spec->job_data, 0, fault);
}

bool terms_check(const Pb__JobSpec *spec, const Pb__JobOptions *options, fault_t *fault)
{
    if ((spec->mpi || options->per_machine) && !options->together_min)
        return fault_set(fault, FAULT_INPUT, "%s goes with --together N",
                         spec->mpi ? "--mpi" : "--per-machine");
    if (spec->mpi && spec->function)
        return fault_set(fault, FAULT_INPUT, "--mpi needs a command, and not a function");
    return options_check(options, fault) && spec_check(spec, fault);
}

/* Under FIFO a higher priority delays everyone else; under fair shares, only the user's own jobs.
 */
bool priority_check(core_t *core, const request_t *request, int32_t priority)
{
    bool allowed = request->key->role == PB__ROLE__ADMIN || core->settings.fair ||
                   priority <= core->settings.user_priority;

    if (!allowed)
        outbox_refuse(core, reply_to(request), PB__REFUSAL__CAUSE__FORBIDDEN,
                      "only an admin may ask for a priority above %d: the manager's user_priority "
                      "setting raises that",
                      core->settings.user_priority);
    return allowed;
}

bool submit_takes_items(const Pb__Submit *submit)
{
    return submit->items || submit->open || (submit->staged && submit->spec->n_axes == 0);
}

bool submit_check(const Pb__Submit *submit, uint32_t *count, fault_t *fault)
{
    if (submit->spec->n_axes && submit_takes_items(submit))
        return fault_set(fault, FAULT_INPUT, "a job with ranges cannot also take items");
    *count = 0;
    if (!terms_check(submit->spec, submit->options, fault) ||
        !items_check(submit->items, 0, fault) ||
        !(submit_takes_items(submit) || task_values_count(submit->spec, count, fault)))
        return false;

    const Pb__JobOptions *options = submit->options;
    uint32_t total = submit->items ? (uint32_t)submit->items->n_sizes : *count;

    if (options->together_min && total > 1 && !submit->open && !submit->staged &&
        (total < options->together_min ||
         total > MAX(options->together_min, options->together_max)))
        return fault_set(fault, FAULT_INPUT, "the job has %u tasks, but --together asks for %u",
                         total, options->together_min);
    if (options->together_min && submit->parents)
        return fault_set(fault, FAULT_INPUT, "tasks that run together cannot wait for each other");
    return parents_check(submit->parents, 1, total, fault) &&
           overrides_check(submit->overrides, submit->n_overrides, (range_t){1, total}, fault);
}

bool append_check(const request_t *request, const job_t *job, fault_t *fault)
{
    const Pb__Append *append = request->message->append;
    size_t count = append->items->n_sizes;
    uint32_t first = job->row.total + 1;

    if (job->row.stop)
        return fault_set(fault, FAULT_INPUT, "job %lu was stopped, and takes no more tasks",
                         job->row.id);
    if (!job->has_items)
        return fault_set(fault, FAULT_INPUT,
                         "job %lu was not made from a list of items, so none can be added",
                         job->row.id);
    if (!job->row.open && !job->row.staged && (request->task_job != job || job_runs_together(job)))
        return fault_set(fault, FAULT_INPUT, "job %lu is closed, and takes no more tasks",
                         job->row.id);
    if (job_runs_together(job) && (append->parents || job->row.total + count > TOGETHER_LIMIT))
        return fault_set(fault, FAULT_INPUT,
                         "at most %u tasks run together, and none waits for another",
                         TOGETHER_LIMIT);
    return items_check(append->items, job->row.total, fault) &&
           parents_check(append->parents, first, count, fault) &&
           overrides_check(append->overrides, append->n_overrides,
                           (range_t){first, job->row.total + (uint32_t)count}, fault);
}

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
